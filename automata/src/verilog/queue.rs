//! The circuit behind a queue, which hands its reports out one at a time and loses none.

use super::{logic, report_count};
use crate::Automaton;

/// The name of the module.
pub const MODULE: &str = "queued_automaton";

/// Reports are looked through in groups of eight, so that no path grows with their number.
fn groups(automaton: &Automaton) -> usize {
    report_count(automaton).div_ceil(8)
}

/// The clocks that the queue needs for a byte with one report. Each further report adds one.
pub fn clocks_per_report(automaton: &Automaton) -> usize {
    groups(automaton) + 3
}

fn id_bits(automaton: &Automaton) -> u32 {
    3 + groups(automaton).next_power_of_two().ilog2().max(1)
}

/// A synthesizable module in Verilog-2001.
pub fn module(automaton: &Automaton) -> String {
    let (count, groups, id_bits) = (
        report_count(automaton),
        groups(automaton),
        id_bits(automaton),
    );
    let logic = logic(automaton, "always @(posedge clock) if (reset | taken)");
    format!(
        "// Hold `reset` high for one clock before the data. A byte goes in on a rising edge with `in_valid`
// and `in_ready` high, and a report comes out on one with `out_valid` and `out_ready` high.
// `in_ready` falls while the queue is full. It has 2^DEPTH_BITS entries, and at least 8.
module {MODULE} #(parameter DEPTH_BITS = 8) (
  input clock,
  input reset,
  input [7:0] in_symbol,
  input in_last,
  input in_valid,
  output reg in_ready,
  output reg [{id_bits}-1:0] out_id,
  output reg [31:0] out_end,
  output reg out_valid,
  input out_ready,
  output idle
);
  reg [7:0] symbol;
  reg last, taken;
  wire [{count}-1:0] reports;
{logic}
  // An entry is the end of a byte that reported, and all its reports.
  (* no_rw_check *) reg [32+{count}-1:0] entries [0:(1 << DEPTH_BITS)-1];
  reg [32+{count}-1:0] entry;
  reg [DEPTH_BITS-1:0] head, tail, filled;
  reg [{count}-1:0] seen;
  reg [31:0] seen_end, rest_end;
  reg stepped, is_seen, pushed, popped, busy;
  wire push = is_seen & (|seen);
  wire pop = (filled != 0) & ~popped & ~busy;

  always @(posedge clock) begin
    symbol <= in_symbol;
    last <= in_last;
    seen <= reports;
    // The place at the tail is always free, so it can be written before `push` is known.
    entries[tail] <= {{seen_end, seen}};
    entry <= entries[head];
    {{taken, stepped, is_seen, pushed, popped}} <= {{in_valid & in_ready, taken, stepped, push, pop}};
    if (stepped) seen_end <= seen_end + 1'b1;
    if (push) tail <= tail + 1'b1;
    if (pop) head <= head + 1'b1;
    if (pushed != pop) filled <= pushed ? filled + 1'b1 : filled - 1'b1;
    // Six more bytes can be on their way before a fall of `in_ready` stops them.
    in_ready <= filled < (1 << DEPTH_BITS) - 6;
    if (reset) {{taken, stepped, is_seen, pushed, popped, in_ready, seen_end, head, tail, filled}} <= 0;
  end

  // The reports of the entry at hand that are still to go, from group `group` on.
  reg [8*{groups}-1:0] rest;
  reg [{id_bits}-4:0] group;
  wire [7:0] low = rest[7:0];
  wire [2:0] first = low[0] ? 3'd0 : low[1] ? 3'd1 : low[2] ? 3'd2 : low[3] ? 3'd3
                   : low[4] ? 3'd4 : low[5] ? 3'd5 : low[6] ? 3'd6 : 3'd7;
  assign idle = ~(taken | stepped | is_seen | pushed | popped | busy | out_valid) & (filled == 0);

  always @(posedge clock) begin
    if (out_ready) out_valid <= 0;
    if (popped) begin
      rest <= entry[{count}-1:0];
      rest_end <= entry[32+{count}-1:{count}];
      group <= 0;
      busy <= 1;
    end else if (low == 0) begin
      rest <= rest >> 8;
      group <= group + 1'b1;
      if (group == {groups} - 1) busy <= 0;
    end else if (busy & (out_ready | ~out_valid)) begin
      rest[7:0] <= low & (low - 1'b1);
      out_id <= {{group, first}};
      out_end <= rest_end;
      out_valid <= 1;
    end
    if (reset) {{busy, out_valid}} <= 0;
  end
endmodule
"
    )
}

/// A test bench that feeds [`module`] the file named by `+input=FILE`, and prints each report's id
/// and end. Its first lines give its other options.
pub fn test_bench(automaton: &Automaton) -> String {
    let id_bits = id_bits(automaton);
    format!(
        r##"// iverilog -o simulation CIRCUIT_queue.v THIS.v && vvp -n simulation +input=FILE
// +offer=N and +accept=N offer a byte, and accept a report, on one clock in N at random.
// +clocks ends with the count of clocks, and of those on which the queue was full.
module queue_bench;
  parameter DEPTH_BITS = 8;
  reg clock = 0, reset = 1, in_valid = 0, out_ready = 0;
  wire in_ready, out_valid, idle;
  wire [{id_bits}-1:0] out_id;
  wire [31:0] out_end;
  reg [8*4096-1:0] path;
  reg [63:0] clocks = 0, full = 0;
  reg goes_in;
  integer file = 0, offer, accept, now = 0, next = 0;

  {MODULE} #(DEPTH_BITS) circuit (
    .clock(clock), .reset(reset), .in_symbol(now[7:0]), .in_last(next == -1), .in_valid(in_valid), .in_ready(in_ready),
    .out_id(out_id), .out_end(out_end), .out_valid(out_valid), .out_ready(out_ready), .idle(idle));

  task tick;
    begin
      #1 clock = 1;
      #1 clock = 0;
    end
  endtask

  initial begin
    if ($value$plusargs("input=%s", path)) file = $fopen(path, "rb");
    if (file == 0) $fatal(1, "name a file that can be read with +input=FILE");
    if (!$value$plusargs("offer=%d", offer)) offer = 1;
    if (!$value$plusargs("accept=%d", accept)) accept = 1;
    tick;
    reset = 0;
    tick;
    now = $fgetc(file);
    next = $fgetc(file);
    while (now != -1 || !idle) begin
      in_valid = now != -1 && $random % offer == 0;
      out_ready = $random % accept == 0;
      if (out_valid && out_ready) $display("%0d\t%0d", out_id, out_end);
      goes_in = in_valid && in_ready;
      clocks = clocks + 1;
      full = full + !in_ready;
      tick;
      if (goes_in) begin
        now = next;
        next = $fgetc(file);
      end
    end
    if ($test$plusargs("clocks")) $display("# %0d clocks, %0d full", clocks, full);
  end
endmodule
"##
    )
}
