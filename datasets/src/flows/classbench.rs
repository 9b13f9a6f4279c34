//! ClassBench's traces: a header on each line, as whole numbers.

use super::header::{Header, Packet};
use crate::Error;
use crate::input::{Member, lines::Lines};

/// Source, destination, their ports and the protocol. Flags and the rule that it was made from may follow.
fn header(line: &[u8], second: u32) -> Option<Header> {
    let mut words = str::from_utf8(line)
        .ok()?
        .split([' ', '\t', ',', ';'])
        .filter(|word| !word.is_empty());
    let mut next = || words.next()?.parse::<u32>().ok();
    let addresses = [[next()?], [next()?]];
    let ports = [next()?.try_into().ok()?, next()?.try_into().ok()?];
    let protocol = next()?.try_into().ok()?;
    let is_rest_numbers = words.all(|word| word.parse::<i64>().is_ok());
    is_rest_numbers.then(|| Header::V4(Packet::new(addresses, ports, protocol, second)))
}

/// Returns the number of headers, which is 0 if the file is no trace. A trace has no clock, so all
/// come in one `second`.
pub(super) fn each_header(
    member: &mut Member,
    second: u32,
    visit: &mut dyn FnMut(Header),
) -> Result<u64, Error> {
    let mut lines = Lines::new(&member.place, &mut member.stream);
    let is_filler = |line: &[u8]| {
        matches!(line.trim_ascii(), [] | [b'#', ..])
            || line.iter().all(|byte| b",; \t".contains(byte))
    };
    let first = lines
        .head()?
        .split(|byte| b"\r\n".contains(byte))
        .find(|line| !is_filler(line));
    if first.and_then(|line| header(line, 0)).is_none() {
        return Ok(0);
    }
    let mut count = 0;
    while let Some((number, line)) = lines.next()? {
        if !is_filler(line) {
            let problem = "this is no header; write source, destination, both ports and the protocol as whole numbers";
            visit(
                header(line, second).ok_or_else(|| {
                    Error::input(format_args!("{}:{number}", member.place), problem)
                })?,
            );
            count += 1;
        }
    }
    Ok(count)
}
