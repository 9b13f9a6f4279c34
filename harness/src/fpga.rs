//! Estimates of a circuit's size and clock rate, from Yosys and nextpnr.

use std::path::Path;

use anyhow::{Context, bail};
use serde_json::Value;
use wattmatch_automata::{Automaton, verilog};

use crate::process::keeper;

/// The largest of the family that nextpnr-ice40 knows.
pub const CHIP: &str = "iCE40 HX8K";
/// Each has one LUT and one register.
const LOGIC_CELLS: u64 = 7680;
const RAM_BLOCKS: u64 = 32;

#[derive(Clone, Copy)]
pub struct Size {
    pub luts: u64,
    pub registers: u64,
    pub ram_blocks: u64,
}

/// A circuit with its queue, on the [`CHIP`].
pub struct Placed {
    pub size: Size,
    /// The clock rate, or why there is none.
    pub mhz: Result<f64, String>,
}

enum Ended {
    Well,
    NotInstalled,
    /// With its complaint.
    Badly(String),
}

fn run(folder: &Path, words: &[&str]) -> anyhow::Result<Ended> {
    let output = keeper::command(&[])?
        .args(words)
        .current_dir(folder)
        .output();
    let output = output.with_context(|| format!("cannot run {}", words[0]))?;
    let said = String::from_utf8_lossy(&output.stderr);
    let complaint = said
        .lines()
        .find(|line| line.contains("ERROR"))
        .unwrap_or(said.trim());
    Ok(match output.status.code() {
        Some(0) => Ended::Well,
        Some(code) if code == i32::from(keeper::NOT_FOUND) => Ended::NotInstalled,
        _ => Ended::Badly(complaint.into()),
    })
}

fn read_json(path: &Path) -> anyhow::Result<Value> {
    Ok(serde_json::from_slice(&std::fs::read(path)?)?)
}

/// `None` without Yosys. It works on a copy with a plain name, since its commands have quoting rules of their own.
fn synthesize(folder: &Path, module: &str, command: &str) -> anyhow::Result<Option<Size>> {
    std::fs::write(folder.join("circuit.v"), module)?;
    let script = format!("read_verilog circuit.v; {command}; tee -q -o size.json stat -json");
    match run(folder, &["yosys", "-q", "-p", &script])? {
        Ended::Well => {}
        Ended::NotInstalled => return Ok(None),
        Ended::Badly(said) => bail!("yosys failed, so there is no estimate: {said}"),
    }
    let size = read_json(&folder.join("size.json"))?;
    let cells = size["design"]["num_cells_by_type"]
        .as_object()
        .context("yosys listed no cells")?;
    let count = |sort: &str| -> u64 {
        let alike = cells
            .iter()
            .filter(|(name, _)| name.to_lowercase().contains(sort));
        alike.filter_map(|(_, count)| count.as_u64()).sum()
    };
    Ok(Some(Size {
        luts: count("lut"),
        registers: count("dff"),
        ram_blocks: count("ram"),
    }))
}

/// The size of the bare circuit in six-input LUTs, as the RAPID paper counts. `None` without Yosys.
pub fn size(automaton: &Automaton) -> anyhow::Result<Option<Size>> {
    let command = format!("synth -lut 6 -top {}", verilog::MODULE);
    synthesize(
        tempfile::tempdir()?.path(),
        &verilog::module(automaton),
        &command,
    )
}

/// Whether so large an automaton could fit at all, which saves minutes where it cannot.
pub fn may_fit(automaton: &Automaton) -> bool {
    // Yosys joins states that are always equal, but hardly ever half of them.
    automaton.elements().len() as u64 <= 2 * LOGIC_CELLS
}

/// Places and routes the circuit with its queue. `None` without Yosys.
pub fn place(automaton: &Automaton) -> anyhow::Result<Option<Placed>> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    let command = format!(
        "synth_ice40 -top {} -json circuit.json",
        verilog::queue::MODULE
    );
    let Some(size) = synthesize(folder, &verilog::queue::module(automaton), &command)? else {
        return Ok(None);
    };
    if size.luts.max(size.registers) > LOGIC_CELLS || size.ram_blocks > RAM_BLOCKS {
        let mhz = Err(format!(
            "the chip has only {LOGIC_CELLS} logic cells and {RAM_BLOCKS} RAM blocks"
        ));
        return Ok(Some(Placed { size, mhz }));
    }
    let line = "nextpnr-ice40 -q --hx8k --package ct256 --json circuit.json --report report.json --seed 1 --timing-allow-fail";
    let mhz = match run(folder, &Vec::from_iter(line.split(' ')))? {
        Ended::NotInstalled => Err("nextpnr-ice40 is not installed".into()),
        Ended::Badly(said) => Err(format!("nextpnr-ice40 failed: {said}")),
        Ended::Well => {
            let report = read_json(&folder.join("report.json"))?;
            let clocks = report["fmax"].as_object().into_iter().flatten();
            let slowest = clocks
                .filter_map(|(_, clock)| clock["achieved"].as_f64())
                .reduce(f64::min);
            slowest.ok_or("nextpnr-ice40 timed no path".into())
        }
    };
    Ok(Some(Placed { size, mhz }))
}
