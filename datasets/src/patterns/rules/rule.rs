//! What a rule's options mean for a pattern set.

use super::content::Content;
use super::options::RuleOption;
use super::pcre;
use crate::Select;

/// The flags of `pcre` that name a part of an HTTP message, in Snort 2 or Suricata.
const HTTP_FLAGS: &[u8] = b"UIPHDMCSYKVWZ";

#[derive(Default)]
pub(super) struct Rule {
    contents: Vec<Content>,
    expressions: Vec<Vec<u8>>,
    is_http: bool,
    /// Whether a transform has brought the present buffer to one case, so that traffic may have either.
    is_folded: bool,
}

impl Rule {
    pub fn new(is_http: bool) -> Self {
        Self {
            is_http,
            ..Self::default()
        }
    }

    pub fn is_http(&self) -> bool {
        self.is_http
    }

    pub fn apply(&mut self, option: &RuleOption) -> Result<(), &'static str> {
        let name = option.name.to_ascii_lowercase();
        self.is_http = self.is_http || is_about_http(&name, option);
        match &name[..] {
            b"content" | b"uricontent" => {
                let unquoted = "a content has no quotes; put it in \"...\"";
                let mut content = Content::new(option.quoted.ok_or(unquoted)?, option.is_negated)?;
                content.modify_all(option.tail)?;
                content.nocase |= self.is_folded;
                self.contents.push(content);
            }
            b"pcre" | b"regex" if !option.is_negated => {
                let expression = |value| pcre::expression(value, option.tail, self.is_folded);
                self.expressions.extend(option.quoted.map(expression));
            }
            b"to_lowercase" | b"to_uppercase" | b"header_lowercase" => self.is_folded = true,
            _ if chooses_buffer(&name) => self.is_folded = false,
            b"nocase" | b"fast_pattern" => {
                let orphan = "nocase or fast_pattern has no content before it; move it after one";
                let content = self.contents.last_mut().ok_or(orphan)?;
                content.modify(&name, option.tail)?;
            }
            _ => {}
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Self, &'static str> {
        self.contents.iter_mut().try_for_each(Content::finish)?;
        self.contents.retain(|content| !content.is_negated);
        Ok(self)
    }

    /// Its `pcre` and `regex` options that are not negated, as `/body/flags`.
    pub fn expressions(&self) -> &[Vec<u8>] {
        &self.expressions
    }

    /// The selected literals, each with whether it ignores case.
    pub fn patterns(&self, select: Select) -> Vec<(&[u8], bool)> {
        let contents = self.contents.iter();
        match select {
            Select::Pcre => Vec::new(),
            Select::All => contents
                .map(|content| (&content.bytes[..], content.nocase))
                .collect(),
            Select::Fast => {
                let marked = contents.clone().find(|content| content.is_marked_fast);
                // Of equals, `max_by_key` takes the last.
                let longest = || contents.rev().max_by_key(|content| content.bytes.len());
                let chosen = marked.or_else(longest);
                Vec::from_iter(chosen.map(|content| (content.fast_part(), content.nocase)))
            }
        }
    }
}

/// Whether it is one of Suricata's sticky buffers, by its dotted name or an older one.
fn chooses_buffer(name: &[u8]) -> bool {
    const OLDER: [&str; 9] = [
        "http_", "tls_", "dns_", "ja3_", "ssh_", "smb_", "krb5_", "dce_stub", "frame",
    ];
    name.contains(&b'.')
        || name.ends_with(b"_data")
        || OLDER.iter().any(|start| name.starts_with(start.as_bytes()))
}

fn is_about_http(name: &[u8], option: &RuleOption) -> bool {
    let items = option.tail.split(|&byte| byte == b',');
    let mut items = items.map(<[u8]>::trim_ascii);
    match name {
        b"uricontent" | b"urilen" => true,
        b"service" => items.any(|service| matches!(service, b"http" | b"http2")),
        b"metadata" => items.any(|item| {
            let service = item.strip_prefix(b"service ");
            service.is_some_and(|service| service.trim_ascii() == b"http")
        }),
        b"pcre" => pcre::flags(option.quoted.unwrap_or_default())
            .iter()
            .any(|flag| HTTP_FLAGS.contains(flag)),
        _ => matches!(name.strip_prefix(b"http"), Some([b'_' | b'.' | b'2', ..])),
    }
}
