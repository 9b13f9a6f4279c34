//! The user's words in place of ours.

use indexmap::IndexMap;

use crate::Palette;

/// What to print for each of some names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels(pub IndexMap<String, String>);

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || "-_".contains(c)
}

impl Labels {
    fn get<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.get(name).map_or(name, String::as_str)
    }

    /// A name as printed. Each part of `mine, threads=2` may have a label of its own.
    pub fn name(&self, name: &str) -> String {
        if self.0.is_empty() || self.0.contains_key(name) {
            return self.get(name).into();
        }
        let part = |part: &str| match part.split_once('=') {
            Some((key, value)) if !self.0.contains_key(part) => {
                format!("{}={}", self.get(key), self.get(value))
            }
            _ => self.get(part).into(),
        };
        Vec::from_iter(name.split(", ").map(part)).join(", ")
    }

    /// Prose, with the names in it labelled. A name that may be a number or an ordinary word, such
    /// as `memory`, is left alone, unless it is an engine's or is being given a value.
    pub fn prose(&self, text: &str, palette: &Palette) -> String {
        let mut out = String::new();
        let mut rest = text;
        while let Some(next) = rest.chars().next() {
            let is_here = |(name, _): &(&String, &String)| {
                let is_telling =
                    name.contains(char::is_alphabetic) && name.contains(['-', '_', ' ', '=']);
                rest.strip_prefix(name.as_str()).is_some_and(|after| {
                    !name.is_empty()
                        && !after.starts_with(is_in_word)
                        && (is_telling || palette.has(name) || after.starts_with('='))
                })
            };
            let done = &text[..text.len() - rest.len()];
            let names = self.0.iter().filter(|_| !done.ends_with(is_in_word));
            let (taken, printed) = match names.filter(is_here).max_by_key(|(name, _)| name.len()) {
                Some((name, label)) => (name.len(), label.as_str()),
                None => (next.len_utf8(), &rest[..next.len_utf8()]),
            };
            out += printed;
            rest = &rest[taken..];
        }
        out
    }

    /// A text that may be a name or prose.
    pub fn either(&self, text: &str, palette: &Palette) -> String {
        match self.name(text) {
            same if same == text => self.prose(text, palette),
            labelled => labelled,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_keeps_its_numbers_and_its_ordinary_words() {
        let pairs = [
            ("1", "one"),
            ("memory", "Tables"),
            ("pfac", "PFAC"),
            ("dfc-gpu", "dfc-gpu (ours)"),
        ];
        let labels = Labels(
            pairs
                .map(|(name, label)| (name.into(), label.into()))
                .into(),
        );
        let palette = Palette::new(&Default::default(), ["pfac"]);
        assert_eq!(
            labels.prose(
                "1 of 3 in memory: pfac, pfac-2 and dfc-gpu with memory=local.",
                &palette
            ),
            "1 of 3 in memory: PFAC, pfac-2 and dfc-gpu (ours) with Tables=local."
        );
        assert_eq!(labels.name("pfac, memory=1"), "PFAC, Tables=one");
    }
}
