//! From text to tokens.

use crate::bytes::{control_character, take_number};
use crate::error::Fault;

/// The longer ones first.
const SIGNS: [&str; 25] = [
    "==", "!=", "<=", ">=", "&&", "||", "(", ")", "{", "}", "[", "]", ",", ";", ":", ".", "=", "<",
    ">", "!", "&", "+", "-", "*", "%",
];
const KEYWORDS: [&str; 23] = [
    "macro",
    "network",
    "report",
    "break",
    "if",
    "else",
    "while",
    "foreach",
    "some",
    "whenever",
    "either",
    "orelse",
    "debug",
    "input",
    "true",
    "false",
    "int",
    "char",
    "bool",
    "String",
    "Counter",
    "ALL_INPUT",
    "START_OF_INPUT",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A keyword or a sign.
    Fixed(&'a str),
    Name(&'a str),
    Int(i64),
    Char(u8),
    Text(Vec<u8>),
    End,
}

/// Each token with its offset. The last is [`Token::End`].
pub(super) fn tokens(source: &str) -> Result<Vec<(Token<'_>, usize)>, Fault> {
    let mut tokens = Vec::new();
    let mut rest = source;
    loop {
        rest = rest.trim_start();
        let at = source.len() - rest.len();
        let fault = |message: &str| Fault::new(at, message);
        if rest.starts_with("//") {
            rest = &rest[rest.find(['\n', '\r']).unwrap_or(rest.len())..];
        } else if let Some(comment) = rest.strip_prefix("/*") {
            let closed = comment.split_once("*/");
            (_, rest) = closed.ok_or_else(|| fault("this comment is never closed"))?;
        } else if rest.is_empty() {
            tokens.push((Token::End, at));
            return Ok(tokens);
        } else {
            let (token, len) = token(rest).map_err(fault)?;
            tokens.push((token, at));
            rest = &rest[len..];
        }
    }
}

/// The token that `text` starts with, and its length.
fn token(text: &str) -> Result<(Token<'_>, usize), &'static str> {
    let ends_word = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let word = text.split(ends_word).next().unwrap_or_default();
    let token = match text.as_bytes()[0] {
        b'"' | b'\'' => return quoted(text.as_bytes()),
        b'0'..=b'9' => {
            let number = match word.strip_prefix("0x") {
                Some(digits) => i64::from_str_radix(digits, 16),
                None => word.parse(),
            };
            Token::Int(number.map_err(|_| "this is not a number that fits 63 bits")?)
        }
        _ if word == "filter" => return Err("`filter` is reserved; choose another name"),
        _ if KEYWORDS.contains(&word) => Token::Fixed(word),
        _ if !word.is_empty() => Token::Name(word),
        _ => {
            let sign = SIGNS.into_iter().find(|sign| text.starts_with(sign));
            let sign = sign.ok_or("this sign has no meaning in RAPID")?;
            return Ok((Token::Fixed(sign), sign.len()));
        }
    };
    Ok((token, word.len()))
}

fn quoted(text: &[u8]) -> Result<(Token<'static>, usize), &'static str> {
    let quote = text[0];
    let mut rest = &text[1..];
    let mut bytes = Vec::new();
    loop {
        match rest.split_off_first() {
            None | Some(b'\n' | b'\r') => return Err("this quote is not closed on its line"),
            Some(&byte) if byte == quote => break,
            Some(b'\\') => bytes.push(
                escape(&mut rest).ok_or("an escape here is not known; write a byte as \\xHH")?,
            ),
            Some(&byte) => bytes.push(byte),
        }
    }
    let token = match (quote, &bytes[..]) {
        (b'"', _) => Token::Text(bytes),
        (_, &[byte]) => Token::Char(byte),
        _ => return Err("a char is one byte; put a String in double quotes"),
    };
    Ok((token, text.len() - rest.len()))
}

fn escape(rest: &mut &[u8]) -> Option<u8> {
    match *rest.split_off_first()? {
        b'x' => take_number(rest, 2, 16),
        b'o' => take_number(rest, 3, 8),
        b'e' | b'E' => Some(27),
        sign if b"\\'\"?({[%".contains(&sign) => Some(sign),
        letter => control_character(letter),
    }
}
