/// Reads a number of bytes such as `25MB`, `1.5 GB`, `64KiB` or `4096`. An MB is 10^6 bytes.
pub fn parse_size(text: &str) -> Result<u64, String> {
    exact_size(text).ok_or_else(|| {
        format!(
            "{text:?} is not a size; write whole bytes, or a number with kB, MB, GB, KiB, MiB or \
             GiB, such as 25MB or 1.5GB"
        )
    })
}

fn exact_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase().replace('_', "");
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit: u128 = match &text[number.len()..] {
        "" | "b" => 1,
        "k" | "kb" => 1_000,
        "m" | "mb" => 1_000_000,
        "g" | "gb" => 1_000_000_000,
        "t" | "tb" => 1_000_000_000_000,
        "kib" => 1 << 10,
        "mib" => 1 << 20,
        "gib" => 1 << 30,
        "tib" => 1 << 40,
        _ => return None,
    };
    let number = number.trim_end();
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let scale = 10u128.checked_pow(fraction.len().try_into().ok()?)?;
    let scaled = digits.checked_mul(unit)?;
    if unit == 1 && !fraction.is_empty() {
        // "1.000" is a thousand to many readers.
        return None;
    }
    (scaled / scale).try_into().ok()
}
