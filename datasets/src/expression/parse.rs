//! From PCRE's syntax to a tree.
//!
//! regex-syntax's own parser reads common rules differently: `[` and `&&` inside a set, a `{` that
//! counts nothing, `\<`, `\xA`, `\h` and `$`.

use regex_syntax::hir::{Class, ClassBytes, Hir, Look, Repetition};

use super::{Expression, class};

const MAX_DEPTH: usize = 100;
const MAX_BYTES: usize = 65_535;
/// PCRE's limit.
const MAX_COUNT: u32 = 65_535;
const BACK_REFERENCE: &str = "no DFA can hold a back-reference";

type Parsed<T> = Result<T, String>;

pub(super) struct Syntax {
    pub tree: Hir,
    /// The offset of each `$` that is not multi-line.
    pub dollars: Vec<usize>,
    /// The length of the text, less a comment that runs to its end.
    pub len: usize,
}

#[derive(Clone, Copy, Default)]
struct Flags {
    caseless: bool,
    multiline: bool,
    dot_all: bool,
    extended: bool,
}

enum Item {
    Byte(u8),
    Set(ClassBytes),
}

#[derive(Default)]
struct Parser<'a> {
    rest: &'a [u8],
    len: usize,
    flags: Flags,
    /// Between `\Q` and `\E`.
    quoting: bool,
    dollars: Vec<usize>,
}

pub(super) fn parse(text: &[u8]) -> Parsed<Syntax> {
    if text.len() > MAX_BYTES || text.contains(&0) {
        return Err("it is over 65,535 bytes long, or holds a zero byte".into());
    }
    let mut parser = Parser {
        rest: text,
        len: text.len(),
        ..Parser::default()
    };
    let tree = parser.alternatives(0)?;
    match parser.rest {
        [] => Ok(Syntax {
            tree,
            dollars: parser.dollars,
            len: parser.len,
        }),
        _ => Err("a `)` closes no group".into()),
    }
}

impl Parser<'_> {
    fn eat(&mut self, start: &[u8]) -> bool {
        let after = self.rest.strip_prefix(start);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn next(&mut self, lacking: &str) -> Parsed<u8> {
        let byte = self.rest.split_off_first().copied();
        byte.ok_or_else(|| format!("it ends where {lacking} is due"))
    }

    fn skip_past(&mut self, end: u8) -> Parsed<()> {
        while self.next(&format!("`{}`", char::from(end)))? != end {}
        Ok(())
    }

    /// Up to `most` digits, if there are any.
    fn number(&mut self, radix: u32, most: usize) -> Option<u32> {
        let digit = |&byte: &u8| char::from(byte).to_digit(radix);
        let digits = self.rest.iter().take(most).map_while(digit);
        let add = |(value, count): (u32, usize), digit| {
            (value.saturating_mul(radix).saturating_add(digit), count + 1)
        };
        let (value, count) = digits.fold((0, 0), add);
        self.rest = &self.rest[count..];
        (count > 0).then_some(value)
    }

    /// Passes over what matches nothing: comments, the marks of quoting, and spaces under `x`.
    fn skip_filler(&mut self) -> Parsed<()> {
        loop {
            let spacing = self.flags.extended;
            let next = self.rest;
            match next {
                _ if self.eat(b"\\E") => self.quoting = false,
                _ if self.quoting => return Ok(()),
                _ if self.eat(b"\\Q") => self.quoting = true,
                _ if self.eat(b"(?#") => self.skip_past(b')')?,
                [b' ' | b'\t'..=b'\r', rest @ ..] if spacing => self.rest = rest,
                [b'#', ..] if spacing && self.skip_past(b'\n').is_err() => self.len -= next.len(),
                [b'#', ..] if spacing => {}
                _ => return Ok(()),
            }
        }
    }

    fn alternatives(&mut self, depth: usize) -> Parsed<Hir> {
        if depth > MAX_DEPTH {
            return Err(format!("its groups nest more than {MAX_DEPTH} deep"));
        }
        let (mut branches, mut parts) = (Vec::new(), Vec::new());
        loop {
            self.skip_filler()?;
            if self.rest.is_empty() || !self.quoting && matches!(self.rest[0], b'|' | b')') {
                branches.push(Hir::concat(std::mem::take(&mut parts)));
                if !self.eat(b"|") {
                    return Ok(Hir::alternation(branches));
                }
            } else if let Some(atom) = self.atom(depth)? {
                parts.push(self.repeated(atom)?);
            }
        }
    }

    /// `None` for a change of flags.
    fn atom(&mut self, depth: usize) -> Parsed<Option<Hir>> {
        if !self.quoting && self.quantifier().is_some() {
            return Err("a repeat has nothing to repeat".into());
        }
        let look = |look| Ok(Some(Hir::look(look)));
        let item = match self.next("a byte")? {
            byte if self.quoting => Item::Byte(byte),
            b'(' => return self.group(depth),
            b'[' => return Ok(Some(Hir::class(Class::Bytes(self.set()?)))),
            b'.' if self.flags.dot_all => Item::Set(class::of(b"\0\xFF")),
            b'.' => Item::Set(class::negated_if(true, class::of(b"\n\n"))),
            b'^' if self.flags.multiline => return look(Look::StartLF),
            b'^' => return look(Look::Start),
            b'$' if self.flags.multiline => return look(Look::EndLF),
            b'$' => {
                self.dollars.push(self.len - self.rest.len() - 1);
                return look(Expression::DOLLAR);
            }
            b'\\' if self.eat(b"A") => return look(Look::Start),
            b'\\' if self.eat(b"z") => return look(Look::End),
            b'\\' if self.eat(b"Z") => return look(Expression::DOLLAR),
            b'\\' if self.eat(b"b") => return look(Look::WordAscii),
            b'\\' if self.eat(b"B") => return look(Look::WordAsciiNegate),
            b'\\' if matches!(self.rest, [b'1'..=b'9' | b'g' | b'k', ..]) && !self.is_octal() => {
                return Err(BACK_REFERENCE.into());
            }
            b'\\' => self.escape()?,
            byte => Item::Byte(byte),
        };
        Ok(Some(Hir::class(Class::Bytes(self.folded(item.into())))))
    }

    /// Whether three octal digits come next. PCRE reads those as a byte, and as a back-reference
    /// only in an expression with a hundred groups or more.
    fn is_octal(&self) -> bool {
        matches!(self.rest, [b'1'..=b'3', b'0'..=b'7', b'0'..=b'7', ..])
    }

    fn folded(&self, mut set: ClassBytes) -> ClassBytes {
        if self.flags.caseless {
            set.case_fold_simple();
        }
        set
    }

    /// What follows a backslash, inside a set or out.
    fn escape(&mut self) -> Parsed<Item> {
        let value = match self.number(8, 3) {
            Some(value) => value,
            None => match self.next("an escaped byte")? {
                b'x' if self.eat(b"{") => (self.number(16, 8).filter(|_| self.eat(b"}")))
                    .ok_or("a `\\x{` holds no hex number")?,
                b'x' => self.number(16, 2).unwrap_or(0),
                b'c' => u32::from(self.next("a letter")?.to_ascii_uppercase() ^ 0x40),
                b'a' => 7,
                b'b' => 8,
                b't' => 9,
                b'n' => 10,
                b'f' => 12,
                b'r' => 13,
                b'e' => 27,
                letter if letter.is_ascii_alphanumeric() => {
                    let unknown = || format!("`\\{}` is not supported", char::from(letter));
                    return class::escaped(letter).map(Item::Set).ok_or_else(unknown);
                }
                byte => byte.into(),
            },
        };
        let byte =
            u8::try_from(value).map_err(|_| "an escape is above 255; expressions match bytes");
        Ok(Item::Byte(byte?))
    }

    fn group(&mut self, depth: usize) -> Parsed<Option<Hir>> {
        let (outer, next) = (self.flags, self.rest);
        match next {
            [b'?', b'=' | b'!', ..] | [b'?', b'<', b'=' | b'!', ..] => {
                return Err("no DFA can hold look-around".into());
            }
            [b'?', b'P', b'=', ..] => return Err(BACK_REFERENCE.into()),
            [b'?', b'>', ..] => return Err("no DFA can hold an atomic group".into()),
            [b'?', b'(' | b'R' | b'&' | b'+' | b'0'..=b'9', ..] | [b'?', b'P', b'>', ..] => {
                return Err("no DFA can hold recursion or a condition".into());
            }
            _ if self.eat(b"?P<") || self.eat(b"?<") => self.skip_past(b'>')?,
            _ if self.eat(b"?'") => self.skip_past(b'\'')?,
            _ if self.eat(b"?") && self.change_flags()? == b')' => return Ok(None),
            _ => {}
        }
        let inner = self.alternatives(depth + 1)?;
        self.flags = outer;
        self.next("`)`").map(|_| Some(inner))
    }

    /// Returns the `:` or `)` that ends the flags.
    fn change_flags(&mut self) -> Parsed<u8> {
        let mut on = true;
        loop {
            match self.next("`)`")? {
                b'-' => on = false,
                b'i' => self.flags.caseless = on,
                b'm' => self.flags.multiline = on,
                b's' => self.flags.dot_all = on,
                b'x' => self.flags.extended = on,
                end @ (b':' | b')') => return Ok(end),
                other => return Err(format!("`(?{}` is not supported", other.escape_ascii())),
            }
        }
    }

    /// What follows a `[`.
    fn set(&mut self) -> Parsed<ClassBytes> {
        let negate = self.eat(b"^");
        let mut set = ClassBytes::empty();
        let mut first = true;
        while std::mem::take(&mut first) || !self.eat(b"]") {
            let mut item = self.member()?;
            if let (&Item::Byte(low), [b'-', after, ..]) = (&item, self.rest)
                && *after != b']'
            {
                self.eat(b"-");
                item = Item::Set(match self.member()? {
                    Item::Byte(high) if high < low => return Err("a range runs backwards".into()),
                    Item::Byte(high) => class::of(&[low, high]),
                    Item::Set(mut other) => {
                        other.union(&class::of(&[low, low, b'-', b'-']));
                        other
                    }
                });
            }
            set.union(&item.into());
        }
        Ok(class::negated_if(negate, self.folded(set)))
    }

    fn member(&mut self) -> Parsed<Item> {
        if let Some(rest) = self.rest.strip_prefix(b"[:") {
            let is_name = |byte: &&u8| byte.is_ascii_alphabetic() || **byte == b'^';
            let (name, rest) = rest.split_at(rest.iter().take_while(is_name).count());
            if let Some(rest) = rest.strip_prefix(b":]") {
                self.rest = rest;
                let unknown = || format!("there is no set `[:{}:]`", name.escape_ascii());
                return class::posix(name, self.flags.caseless)
                    .map(Item::Set)
                    .ok_or_else(unknown);
            }
        }
        match self.next("`]`")? {
            b'\\' => self.escape(),
            byte => Ok(Item::Byte(byte)),
        }
    }

    /// The least and the most repeats, if a quantifier comes next.
    fn quantifier(&mut self) -> Option<(u32, Option<u32>)> {
        let before = self.rest;
        let mut read = || match self.next("").ok()? {
            b'*' => Some((0, None)),
            b'+' => Some((1, None)),
            b'?' => Some((0, Some(1))),
            b'{' => {
                let min = self.number(10, usize::MAX)?;
                let max = if self.eat(b",") {
                    self.number(10, usize::MAX)
                } else {
                    Some(min)
                };
                self.eat(b"}").then_some((min, max))
            }
            _ => None,
        };
        let found = read();
        if found.is_none() {
            self.rest = before;
        }
        found
    }

    fn repeated(&mut self, atom: Hir) -> Parsed<Hir> {
        self.skip_filler()?;
        let Some((min, max)) = (!self.quoting).then(|| self.quantifier()).flatten() else {
            return Ok(atom);
        };
        if max.unwrap_or(min) > MAX_COUNT || max.is_some_and(|max| max < min) {
            return Err("a repeat's counts are out of order or above 65,535".into());
        }
        if self.eat(b"+") {
            return Err("no DFA can hold a possessive repeat".into());
        }
        // Every end of a match is reported, so a lazy repeat matches as a greedy one does.
        self.eat(b"?");
        Ok(Hir::repetition(Repetition {
            min,
            max,
            greedy: true,
            sub: Box::new(atom),
        }))
    }
}

impl From<Item> for ClassBytes {
    fn from(item: Item) -> Self {
        match item {
            Item::Byte(byte) => class::of(&[byte, byte]),
            Item::Set(set) => set,
        }
    }
}
