//! What a file of a pattern source is taken for, where the user has not said.

use super::{lookalike, rules};
use crate::input::{self, lines::Lines};
use crate::{Error, PatternFormat};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// Its name settles it.
    Named(PatternFormat),
    /// It holds a rule.
    Rules,
    /// It is named like rules, and none was seen. A rule file may be all comments.
    NamedRules,
    /// A licence or the like.
    Notice,
    Unknown,
}

/// What a name says, through the endings that packing and Windows' editors add.
pub(super) fn named(place: &str) -> Option<PatternFormat> {
    let name = input::unpacked_name(place);
    let stem = name.trim_end_matches(".txt").trim_end_matches(".xml");
    Some(match stem.rsplit_once('.')?.1 {
        "patterns" => PatternFormat::List,
        "regex" => PatternFormat::Regex,
        "anml" => PatternFormat::Anml,
        "ap" => PatternFormat::Rapid,
        "rules" => PatternFormat::Rules,
        _ => return None,
    })
}

impl Kind {
    pub fn of(lines: &mut Lines) -> Result<Self, Error> {
        let name = input::unpacked_name(lines.place());
        let stem = name.trim_end_matches(".txt").trim_end_matches(".md");
        let is_notice = ["readme", "license", "licence", "copying", "authors"]
            .iter()
            .any(|word| stem.ends_with(word));
        Ok(match named(lines.place()) {
            Some(format) if format != PatternFormat::Rules => Self::Named(format),
            _ if is_notice => Self::Notice,
            _ if rules::holds_rules(lines.head()?) => Self::Rules,
            Some(_) => Self::NamedRules,
            None => Self::Unknown,
        })
    }

    /// How to read a file that starts with `head`, or why it would be misread.
    pub fn format(self, head: &[u8]) -> Result<PatternFormat, String> {
        let foreign = || lookalike::foreign(head).map_or(Ok(()), Err);
        match self {
            Self::Named(PatternFormat::List) => Ok(PatternFormat::List),
            Self::Named(PatternFormat::Regex) if rules::holds_rules(head) => {
                Err("this looks like rules; give --pattern-format rules --select pcre, or --pattern-format regex".into())
            }
            Self::Named(PatternFormat::Regex) => foreign().map(|()| PatternFormat::Regex),
            Self::Named(format) => lookalike::stand_in(head).map_or(Ok(format), Err),
            Self::Rules => Ok(PatternFormat::Rules),
            Self::NamedRules => {
                foreign().map_err(|cause| format!("it holds no rule: {cause}"))?;
                let problem = "it is named like rules but holds no rule; if it is a list, give --pattern-format words or list";
                rules::is_commented(head).then_some(PatternFormat::Rules).ok_or(problem.into())
            }
            Self::Notice | Self::Unknown => {
                foreign()?;
                lookalike::no_list(head).map_or(Ok(PatternFormat::List), Err)
            }
        }
    }
}
