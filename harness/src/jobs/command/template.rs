//! `{name}` in a word stands for a value.

pub const SCRATCH: &str = "scratch";
pub const INPUTS: [&str; 2] = ["patterns", "traffic"];

/// Puts in the value of each name that `value` knows. Other braces are the program's own, as awk's
/// are, and `{{name}}` is the text `{name}`. A value is never searched for names itself.
pub fn fill(word: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let mut filled = String::new();
    let mut rest = word;
    while let Some((before, after)) = rest.split_once('{') {
        filled += before;
        let escaped = after
            .strip_prefix('{')
            .and_then(|inner| inner.split_once("}}"));
        if let Some((name, tail)) = escaped.filter(|(name, _)| value(name).is_some()) {
            filled += &format!("{{{name}}}");
            rest = tail;
        } else if let Some((text, tail)) = after
            .split_once('}')
            .and_then(|(name, tail)| Some((value(name)?, tail)))
        {
            filled += &text;
            rest = tail;
        } else {
            filled.push('{');
            rest = after;
        }
    }
    filled + rest
}

pub fn mentions(word: &str, name: &str) -> bool {
    let with = |text: &str| fill(word, |asked| (asked == name).then(|| text.into()));
    with("a") != with("b")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_names_are_filled_and_only_once() {
        let value = |name: &str| match name {
            "a.b-c" => Some("{x} y".into()),
            "x" => Some("1".into()),
            _ => None,
        };
        for (word, filled) in [
            ("-j{x}{x}", "-j11"),
            ("{a.b-c}", "{x} y"),
            ("{print $1} {} a{2} {", "{print $1} {} a{2} {"),
            ("{{x}} {{y}}", "{x} {{y}}"),
            (r#"{"n":{x}}"#, r#"{"n":1}"#),
        ] {
            assert_eq!(fill(word, value), filled);
        }
        assert!(mentions("-j{x}", "x") && !mentions("{{x}} {xy}", "x"));
    }
}
