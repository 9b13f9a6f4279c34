//! From text to tokens.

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
    let (mut tokens, mut rest) = (Vec::new(), source);
    loop {
        rest = rest.trim_start();
        let at = source.len() - rest.len();
        let fault = |message: &str| (at, message.to_owned());
        if rest.starts_with("//") {
            rest = &rest[rest.find(['\n', '\r']).unwrap_or(rest.len())..];
        } else if let Some(comment) = rest.strip_prefix("/*") {
            rest = comment
                .split_once("*/")
                .ok_or_else(|| fault("this comment is never closed"))?
                .1;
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
    let word = text
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .next()
        .unwrap_or_default();
    let token = match text.as_bytes()[0] {
        b'"' | b'\'' => return quoted(text.as_bytes()),
        b'0'..=b'9' => {
            let (digits, radix) = word
                .strip_prefix("0x")
                .map_or((word, 10), |digits| (digits, 16));
            Token::Int(
                i64::from_str_radix(digits, radix)
                    .map_err(|_| "this is not a number that fits 63 bits")?,
            )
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
    let (quote, mut rest, mut bytes) = (text[0], &text[1..], Vec::new());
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
    let number = |rest: &mut &[u8], digits, radix| {
        let digits = rest
            .split_off(..digits)
            .filter(|digits: &&[u8]| digits[0] != b'+')?;
        u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
    };
    match *rest.split_off_first()? {
        b'x' => number(rest, 2, 16),
        b'o' => number(rest, 3, 8),
        b'e' | b'E' => Some(27),
        sign if b"\\'\"?({[%".contains(&sign) => Some(sign),
        letter => b"abtnvfr"
            .iter()
            .position(|&l| l == letter)
            .map(|n| 7 + n as u8),
    }
}
