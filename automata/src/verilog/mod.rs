//! An automaton as a circuit that takes one byte on each clock.

pub mod queue;

use std::ops::RangeInclusive;

use indexmap::IndexSet;

use crate::{AtTarget, Automaton, ByteSet, Element, Gate, Kind, Start};

/// The name of the circuit's module.
pub const MODULE: &str = "automaton";

fn joined(places: &[u32], operator: &str) -> String {
    let names: Vec<_> = places.iter().map(|place| format!("e{place}")).collect();
    if names.is_empty() {
        "1'b0".into()
    } else {
        format!("({})", names.join(operator))
    }
}

fn test_of(bytes: ByteSet) -> String {
    let test = |range: RangeInclusive<u8>| match range.into_inner() {
        (low, high) if low == high => format!(" | (symbol == 8'd{low})"),
        (low, high) => format!(" | (symbol >= 8'd{low} && symbol <= 8'd{high})"),
    };
    let tests: String = bytes.ranges().into_iter().map(test).collect();
    format!("1'b0{tests}")
}

fn report_count(automaton: &Automaton) -> usize {
    automaton.report_ids().iter().flatten().count().max(1)
}

/// The statements that drive `e{n}`.
fn statements(n: usize, element: &Element, sets: &mut IndexSet<ByteSet>, on_byte: &str) -> String {
    let any = joined(&element.inputs, " | ");
    let term_if = |applies: bool, term: String| if applies { term } else { String::new() };
    let only_if = |last: &str| term_if(element.only_at_end, format!(" & {last}"));
    match element.kind {
        Kind::State {
            bytes,
            start,
            latch,
        } => {
            let enabled = match start {
                Start::None => format!("started & {any}"),
                Start::OfData => format!("(~started | {any})"),
                Start::AllInput => "1'b1".into(),
            };
            let held = term_if(latch, format!(" | e{n}"));
            let set = sets.insert_full(bytes).0;
            let at_end = only_if("last");
            format!("{on_byte} e{n} <= ~reset & ({enabled} & set{set}{held}){at_end};")
        }
        Kind::Gate(gate) => {
            let value = match gate {
                Gate::And => joined(&element.inputs, " & "),
                Gate::Or => any,
                Gate::Nor => format!("~{any}"),
            };
            format!("assign e{n} = started & {value}{};", only_if("ended"))
        }
        Kind::Counter { target, at_target } => {
            let reset = joined(&element.resets, " | ");
            let top = target.ilog2();
            let latches = at_target == AtTarget::Latch;
            let held = term_if(latches, format!(" | (count{n} == {target})"));
            let rolls = term_if(at_target == AtTarget::Roll, format!(" | e{n}"));
            format!(
                "reg [{top}:0] count{n};\n  \
                 assign e{n} = ~{reset} & ({any} & (count{n} == {}){held});\n  \
                 {on_byte}\n    \
                 if (reset | {reset}{rolls}) count{n} <= 0;\n    \
                 else if ({any} & (count{n} != {target})) count{n} <= count{n} + 1'b1;",
                target - 1
            )
        }
    }
}

/// What drives `reports` from `symbol` and `last`. `on_byte` starts each statement that a byte sets off.
fn logic(automaton: &Automaton, on_byte: &str) -> String {
    let (mut sets, mut declarations, mut body) = (IndexSet::new(), String::new(), String::new());
    let ids = automaton.report_ids();
    for (n, (element, id)) in automaton.elements().iter().zip(ids).enumerate() {
        let sort = if element.is_state() { "reg" } else { "wire" };
        declarations += &format!("  {sort} e{n}; // {:?}\n", element.name);
        body += &format!("  {}\n", statements(n, element, &mut sets, on_byte));
        body.extend(id.map(|id| format!("  assign reports[{id}] = e{n};\n")));
    }
    for (n, bytes) in sets.into_iter().enumerate() {
        declarations += &format!("  wire set{n} = {};\n", test_of(bytes));
    }
    format!(
        "  reg started, ended;
{declarations}
  {on_byte} started <= ~reset;
  {on_byte} ended <= last;
{body}"
    )
}

/// A synthesizable module in Verilog-2001.
pub fn module(automaton: &Automaton) -> String {
    let logic = logic(automaton, "always @(posedge clock)");
    format!(
        "// Hold `reset` high for one clock before the data. Then each rising edge takes `symbol`, with
// `last` high on the final byte. After the edge, bit i of `reports` is report i on that byte.
module {MODULE} (
  input clock,
  input reset,
  input [7:0] symbol,
  input last,
  output [{}:0] reports
);
{logic}endmodule
",
        report_count(automaton) - 1
    )
}

/// A test bench that feeds [`module`] the file named by `+input=FILE`, and prints each report's id
/// and end.
pub fn test_bench(automaton: &Automaton) -> String {
    let count = report_count(automaton);
    format!(
        r#"// iverilog -o simulation CIRCUIT.v THIS.v && vvp -n simulation +input=FILE
module bench;
  reg clock = 0, reset = 1, last = 0;
  reg [7:0] symbol = 0;
  wire [{count}-1:0] reports;
  reg [8*4096-1:0] path;
  reg [63:0] taken = 0;
  integer file = 0, next, id;

  {MODULE} circuit (.clock(clock), .reset(reset), .symbol(symbol), .last(last), .reports(reports));

  task tick;
    begin
      #1 clock = 1;
      #1 clock = 0;
    end
  endtask

  initial begin
    if ($value$plusargs("input=%s", path)) file = $fopen(path, "rb");
    if (file == 0) $fatal(1, "name a file that can be read with +input=FILE");
    tick;
    reset = 0;
    next = $fgetc(file);
    while (next != -1) begin
      symbol = next[7:0];
      next = $fgetc(file);
      last = next == -1;
      taken = taken + 1;
      tick;
      if (|reports)
        for (id = 0; id < {count}; id = id + 1)
          if (reports[id]) $display("%0d\t%0d", id, taken);
    end
  end
endmodule
"#
    )
}
