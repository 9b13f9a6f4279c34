//! The `|0D 0A|` notation that pattern lists and rules share.

/// Appends the bytes of the run that starts `text`, just after its opening bar, and returns what
/// follows its closing bar.
pub(super) fn read_run<'a>(text: &'a [u8], bytes: &mut Vec<u8>) -> Result<&'a [u8], &'static str> {
    let end = memchr::memchr(b'|', text)
        .ok_or("a | opens hex that is never closed; write a literal bar as |7C|")?;
    let before = bytes.len();
    for group in text[..end].split(|byte| b" \t,".contains(byte)) {
        for pair in group.chunks(2) {
            let byte = byte(pair).ok_or(
                "between bars come pairs of hex digits, as in |0D 0A|; write a literal bar as |7C|",
            )?;
            bytes.push(byte);
        }
    }
    if bytes.len() == before {
        return Err("there is no hex between two bars; write a literal bar as |7C|");
    }
    Ok(&text[end + 1..])
}

/// The byte that two hex digits stand for.
pub(super) fn byte(pair: &[u8]) -> Option<u8> {
    let &[high, low] = pair else { return None };
    let digit = |digit| char::from(digit).to_digit(16);
    Some((digit(high)? * 16 + digit(low)?) as u8)
}
