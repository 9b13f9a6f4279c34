//! `doctor --bundle`: the findings and the sysfs files that we read, for a bug report.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;
use tar::{EntryType, Header};
use tempfile::NamedTempFile;

const HWMON: &str = "name samples update_interval temp1_input oc*_event_cnt in[0-9]_input in[0-9]_label curr[0-9]_input \
    energy*_input energy*_label power*_input power*_label power*_average power*_average_interval \
    power1_is_battery power1_oem_info";

/// Folders, and what is taken from each. Nothing else is, so no serial number or address gets in.
const FILES: &[(&str, &str)] = &[
    ("firmware/devicetree/base", "model compatible"),
    ("class/dmi/id", "product_name"),
    (
        "bus/i2c/drivers/INA231/*",
        "sensor_name sensor_[WVA] enable update_period",
    ),
    (
        "bus/i2c/drivers/ina3221x/*/iio:device*",
        "rail_name_? in_power?_input polling_delay_?",
    ),
    ("bus/i2c/drivers/ina3221/*/hwmon/hwmon*", HWMON),
    ("class/hwmon/hwmon*", HWMON),
    (
        "class/hwmon/hwmon*",
        "device device/subsystem device/power/runtime_status",
    ),
    (
        "class/hwmon/hwmon*/device",
        "name power1_average power1_average_interval power1_is_battery power1_oem_info",
    ),
    (
        "class/powercap/intel-rapl*",
        "name enabled energy_uj max_energy_range_uj constraint_?_power_limit_uw",
    ),
    (
        "class/power_supply/*",
        "type scope status power_now current_now voltage_now",
    ),
    ("class/thermal/thermal_zone*", "type temp"),
    ("class/thermal/cooling_device*", "type cur_state"),
    ("class/devfreq/*", "governor cur_freq min_freq max_freq"),
    ("class/misc", "mali*"),
    (
        "devices",
        "10060000.tmu/temp 11800000.mali/clock cpu_core/cpus cpu_atom/cpus",
    ),
    (
        "devices/platform",
        "*.mali *.gpu soc/*.mali soc/*.gpu 11800000.mali/devfreq/devfreq0/cur_freq",
    ),
    ("devices/system/cpu", "cpufreq/boost intel_pstate/no_turbo"),
    (
        "devices/system/cpu/cpu[0-9]*",
        "cpu_capacity topology/physical_package_id thermal_throttle/package_*_count",
    ),
    (
        "devices/system/cpu/cpu[0-9]*/cpufreq",
        "scaling_governor scaling_cur_freq scaling_min_freq scaling_max_freq cpuinfo_max_freq",
    ),
];

/// The folder that the archive unpacks to.
const TOP: &str = "wattmatch-bundle";

enum Entry {
    File(Vec<u8>),
    Folder,
    /// To this path under the root.
    Link(PathBuf),
}

pub struct Bundle {
    path: PathBuf,
    draft: NamedTempFile,
}

impl Bundle {
    /// Fails now, and not after the self-test, if the file cannot be made.
    pub fn create(path: &Path) -> anyhow::Result<Self> {
        ensure!(
            path.symlink_metadata().is_err(),
            "{} is there already; give --bundle another name",
            path.display()
        );
        let folder = std::path::absolute(path)?.with_file_name("");
        let draft = NamedTempFile::new_in(folder)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self {
            path: path.into(),
            draft,
        })
    }

    pub fn write(self, root: &Path, mut report: Value) -> anyhow::Result<()> {
        scrub(&mut report, &private_words(root));
        let mut archive = tar::Builder::new(GzEncoder::new(self.draft, Compression::default()));
        let report = (
            PathBuf::from("doctor.json"),
            Entry::File(serde_json::to_vec_pretty(&report)?),
        );
        let files = collect(root)?
            .into_iter()
            .map(|(path, entry)| (Path::new("sys").join(path), entry));
        for (path, entry) in [report, ("sys".into(), Entry::Folder)]
            .into_iter()
            .chain(files)
        {
            // A new header has no owner and no time.
            let mut header = Header::new_gnu();
            let (kind, mode, content) = match &entry {
                Entry::File(content) => (EntryType::Regular, 0o644, &content[..]),
                Entry::Folder => (EntryType::Directory, 0o755, &[][..]),
                Entry::Link(_) => (EntryType::Symlink, 0o777, &[][..]),
            };
            header.set_entry_type(kind);
            header.set_mode(mode);
            header.set_size(content.len() as u64);
            let name = Path::new(TOP).join(&path);
            if let Entry::Link(target) = &entry {
                let up = PathBuf::from_iter(path.iter().skip(2).map(|_| ".."));
                archive.append_link(&mut header, name, up.join(target))?;
            } else {
                archive.append_data(&mut header, name, content)?;
            }
        }
        let draft = archive.into_inner()?.finish()?;
        draft
            .persist_noclobber(&self.path)
            .with_context(|| format!("cannot write {}", self.path.display()))?;
        eprintln!(
            "Wrote {}. Unpacked, `--sysfs-root {TOP}/sys` replays it.",
            self.path.display()
        );
        Ok(())
    }
}

/// The entries by their real path under `root`, with the links that lead to them, since the names
/// of linked folders tell one device from another.
fn collect(root: &Path) -> anyhow::Result<BTreeMap<PathBuf, Entry>> {
    let root = root.canonicalize()?;
    let prefix = glob::Pattern::escape(&root.to_string_lossy());
    let mut entries = BTreeMap::new();
    for (folder, names) in FILES {
        for name in names.split_whitespace() {
            for path in glob::glob(&format!("{prefix}/{folder}/{name}"))?.flatten() {
                // What cannot be read is left out, and the findings name it.
                let _ = follow(&root, &path, &mut entries);
            }
        }
    }
    Ok(entries)
}

fn follow(root: &Path, path: &Path, entries: &mut BTreeMap<PathBuf, Entry>) -> anyhow::Result<()> {
    let mut real = PathBuf::new();
    for part in path.strip_prefix(root)? {
        real.push(part);
        let target = root
            .join(&real)
            .canonicalize()?
            .strip_prefix(root)?
            .to_owned();
        if target != real {
            entries.insert(
                std::mem::replace(&mut real, target.clone()),
                Entry::Link(target),
            );
        }
    }
    let entry = if path.is_dir() {
        Entry::Folder
    } else {
        Entry::File(fs::read(path)?)
    };
    entries.insert(real, entry);
    Ok(())
}

/// Each with what stands for it. Paths come first, as they hold the names.
fn private_words(root: &Path) -> Vec<(String, &'static str)> {
    let variable = |name| std::env::var(name).ok();
    let words = [
        (
            root.to_str()
                .filter(|root| *root != "/sys")
                .map(String::from),
            "sys",
        ),
        (variable("HOME"), "~"),
        (sysinfo::System::host_name().ok(), "HOST"),
        (variable("USER"), "USER"),
        (variable("LOGNAME"), "USER"),
        (variable("SUDO_USER"), "USER"),
    ];
    let words = words
        .into_iter()
        .filter_map(|(word, stand_in)| Some((word?, stand_in)));
    words.filter(|(word, _)| word.len() > 1).collect()
}

fn scrub(value: &mut Value, words: &[(String, &str)]) {
    match value {
        Value::String(text) => {
            for (word, stand_in) in words {
                *text = replace_word(text, word, stand_in);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| scrub(item, words)),
        Value::Object(keys) => {
            keys.remove("uuid");
            keys.values_mut().for_each(|item| scrub(item, words));
        }
        _ => {}
    }
}

/// Whole words only: a board's host name is often `odroid`, and `odroid-xu3` must stay.
fn replace_word(text: &str, word: &str, stand_in: &str) -> String {
    let joins = |letter: char| letter.is_alphanumeric() || letter == '-';
    let (mut result, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(word) {
        let end = at + word.len();
        if !text[..at].ends_with(joins) && !text[end..].starts_with(joins) {
            result += &text[copied..at];
            result += stand_in;
            copied = end;
        }
    }
    result + &text[copied..]
}
