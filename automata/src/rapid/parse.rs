//! From tokens to statements.

use super::MAX_DEPTH;
use super::lex::Token;
use super::syntax::{Action, Each, Macro, Program, Statement, Variable};
use super::value::Type;
use crate::error::Fault;

pub(super) type Parsed<T> = Result<T, Fault>;

const TYPES: [&str; 5] = ["int", "char", "bool", "String", "Counter"];

#[derive(Default)]
pub(super) struct Parser<'a, 't> {
    /// The tokens still to come, with their offsets. [`Token::End`] is never taken from it.
    pub rest: &'t [(Token<'a>, usize)],
    pub depth: usize,
    /// How often `ALL_INPUT` and `START_OF_INPUT` have been seen.
    pub markers: usize,
    /// The name and number of parameters of each macro so far.
    macros: Vec<(&'a str, usize)>,
    /// Inside a `whenever`, whether it has a `break` yet.
    has_break: Option<bool>,
    starts_itself: bool,
}

pub(super) fn program<'a>(tokens: &[(Token<'a>, usize)]) -> Parsed<Program<'a>> {
    let mut parser = Parser {
        rest: tokens,
        ..Parser::default()
    };
    let mut macros = Vec::new();
    while parser.eat("macro") {
        let at = parser.at();
        let name = parser.name()?;
        if parser.macros.iter().any(|(other, _)| *other == name) {
            return Err(Fault::new(at, format!("there is already a macro `{name}`")));
        }
        macros.push(parser.definition(name)?);
    }
    if !parser.eat("network") {
        return Err(parser.expected("`macro` or `network`"));
    }
    let network = parser.definition("network")?;
    match parser.rest[0].0 {
        Token::End => Ok(Program {
            macros,
            network,
            starts_itself: parser.starts_itself,
        }),
        _ => Err(parser.expected("the end of the file, as the network comes last")),
    }
}

impl<'a> Parser<'a, '_> {
    pub fn at(&self) -> usize {
        self.rest[0].1
    }

    pub fn expected(&self, what: &str) -> Fault {
        let found = match &self.rest[0].0 {
            Token::Fixed(word) | Token::Name(word) => format!("`{word}`"),
            Token::End => "the end of the file".into(),
            _ => "a literal".into(),
        };
        Fault::new(self.at(), format!("expected {what}, not {found}"))
    }

    pub fn eat_any(&mut self, words: &[&str]) -> Option<&'a str> {
        let Token::Fixed(word) = self.rest[0].0 else {
            return None;
        };
        words.contains(&word).then(|| {
            self.rest = &self.rest[1..];
            word
        })
    }

    pub fn eat(&mut self, word: &str) -> bool {
        self.eat_any(&[word]).is_some()
    }

    pub fn expect(&mut self, word: &str) -> Parsed<()> {
        if self.eat(word) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{word}`")))
        }
    }

    pub fn name(&mut self) -> Parsed<&'a str> {
        let Token::Name(name) = self.rest[0].0 else {
            return Err(self.expected("a name"));
        };
        self.rest = &self.rest[1..];
        Ok(name)
    }

    pub fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let problem = format!("this nests more than {MAX_DEPTH} deep; break it up");
            return Err(Fault::new(self.at(), problem));
        }
        Ok(())
    }

    /// Items between commas, up to and including `close`. A list in braces may end in a comma.
    pub fn list<T>(&mut self, close: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !((items.is_empty() || close == "}") && self.eat(close)) {
            items.push(item(self)?);
            if !self.eat(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }

    fn definition(&mut self, name: &'a str) -> Parsed<Macro<'a>> {
        self.expect("(")?;
        let parameters = self.list(")", Self::parameter)?;
        self.macros.push((name, parameters.len()));
        Ok(Macro {
            name,
            parameters,
            body: self.block()?,
        })
    }

    fn brackets(&mut self, mut of: Type<'a>) -> Parsed<Type<'a>> {
        while self.eat("[") {
            self.expect("]")?;
            of.dimensions += 1;
        }
        Ok(of)
    }

    fn variable(&mut self, of: Type<'a>) -> Parsed<Variable<'a>> {
        let at = self.at();
        let name = self.name()?;
        let of = self.brackets(of)?;
        Ok(Variable { name, of, at })
    }

    /// A type such as `int[]`, if one comes next.
    fn type_name(&mut self) -> Parsed<Option<Type<'a>>> {
        let scalar = |base| Type {
            base,
            dimensions: 0,
        };
        let base = self.eat_any(&TYPES).map(scalar);
        base.map(|base| self.brackets(base)).transpose()
    }

    fn parameter(&mut self) -> Parsed<Variable<'a>> {
        let of = self.type_name()?.ok_or_else(|| self.expected("a type"))?;
        self.variable(of)
    }

    fn block(&mut self) -> Parsed<Vec<Statement<'a>>> {
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.eat("}") {
            statements.push(self.statement()?);
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Parsed<Statement<'a>> {
        self.deepen()?;
        let at = self.at();
        let action = match self.compound()? {
            Some(action) => action,
            None if self.eat(";") => Action::Block(Vec::new()),
            None => {
                let action = self.simple()?;
                self.expect(";").map(|()| action)?
            }
        };
        self.depth -= 1;
        Ok(Statement { at, action })
    }

    fn body(&mut self) -> Parsed<Box<Statement<'a>>> {
        self.statement().map(Box::new)
    }

    /// A statement that ends in another, or in a brace.
    fn compound(&mut self) -> Parsed<Option<Action<'a>>> {
        if self.rest[0].0 == Token::Fixed("{") {
            return Ok(Some(Action::Block(self.block()?)));
        }
        let keyword = self.eat_any(&["if", "while", "whenever", "foreach", "some", "either"]);
        Ok(Some(match keyword {
            None => return Ok(None),
            Some("if") => Action::If(
                self.condition()?,
                self.body()?,
                self.eat("else").then(|| self.body()).transpose()?,
            ),
            Some("while") => Action::While(self.condition()?, self.body()?),
            Some("whenever") => {
                let markers = self.markers;
                let guard = self.condition()?;
                self.starts_itself |= self.markers > markers;
                let outer = self.has_break.replace(false);
                let body = self.body()?;
                let has_break = std::mem::replace(&mut self.has_break, outer) == Some(true);
                Action::Whenever {
                    guard,
                    body,
                    has_break,
                }
            }
            Some("either") => {
                let mut arms = Vec::new();
                while arms.is_empty() || self.eat("orelse") {
                    let at = self.at();
                    let action = Action::Block(self.block()?);
                    arms.push(Statement { at, action });
                }
                Action::Either(arms)
            }
            Some(word) => {
                self.expect("(")?;
                let variable = self.parameter()?;
                self.expect(":")?;
                let values = self.expression()?;
                self.expect(")")?;
                Action::Each(Each {
                    parallel: word == "some",
                    variable,
                    values,
                    body: self.body()?,
                })
            }
        }))
    }

    /// A statement that a semicolon follows.
    fn simple(&mut self) -> Parsed<Action<'a>> {
        let at = self.at();
        if let Some(of) = self.type_name()? {
            let mut declared = Vec::new();
            while declared.is_empty() || self.eat(",") {
                let variable = self.variable(of)?;
                let initial = self.eat("=").then(|| self.initial()).transpose()?;
                declared.push((variable, initial));
            }
            return Ok(Action::Declare(declared));
        }
        match self.eat_any(&["report", "break", "debug"]) {
            Some("report") => return Ok(Action::Report),
            Some("break") => {
                let outside = "`break` belongs inside a `whenever` of the same macro";
                *self.has_break.as_mut().ok_or(Fault::new(at, outside))? = true;
                return Ok(Action::Break);
            }
            Some(_) => {
                self.expect("(")?;
                let name = self.name()?;
                return self.expect(")").map(|()| Action::Debug(name));
            }
            None => {}
        }
        let [
            (Token::Name(name), _),
            (Token::Fixed(sign @ ("=" | "(")), _),
            ref rest @ ..,
        ] = *self.rest
        else {
            return self.expression().map(Action::Test);
        };
        self.rest = rest;
        if sign == "=" {
            return Ok(Action::Assign(name, self.expression()?));
        }
        let place = self.macros.iter().position(|(known, _)| *known == name);
        let undefined = || Fault::new(at, format!("no macro `{name}` is defined before this"));
        let place = place.ok_or_else(undefined)?;
        let given = self.list(")", Self::expression)?;
        let wanted = self.macros[place].1;
        if given.len() != wanted {
            let problem = format!("`{name}` takes {wanted} arguments, not {}", given.len());
            return Err(Fault::new(at, problem));
        }
        Ok(Action::Call(place, given))
    }
}
