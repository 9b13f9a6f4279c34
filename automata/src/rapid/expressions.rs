//! From tokens to expressions.

use super::lex::Token;
use super::parse::{Parsed, Parser};
use super::syntax::{Expression, Form};
use super::value::{SEPARATOR, Value};

/// From the loosest to the tightest.
const LEVELS: [&[&str]; 7] = [
    &["||"],
    &["&&"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["+", "-"],
    &["*", "%"],
];

impl<'a> Parser<'a, '_> {
    pub fn expression(&mut self) -> Parsed<Expression<'a>> {
        self.binary(0)
    }

    pub fn condition(&mut self) -> Parsed<Expression<'a>> {
        self.expect("(")?;
        let inner = self.expression()?;
        self.expect(")").map(|()| inner)
    }

    /// An expression, or an array in braces.
    pub fn initial(&mut self) -> Parsed<Expression<'a>> {
        let at = self.at();
        if !self.eat("{") {
            return self.expression();
        }
        self.deepen()?;
        let form = Form::Array(self.list("}", Self::initial)?);
        self.depth -= 1;
        Ok(Expression { at, form })
    }

    /// Each operator of a chain makes the tree one deeper.
    fn binary(&mut self, level: usize) -> Parsed<Expression<'a>> {
        let outer = self.depth;
        self.deepen()?;
        let mut left = match LEVELS.get(level) {
            Some(_) => self.binary(level + 1)?,
            None => self.unary()?,
        };
        let signs = LEVELS.get(level).copied().unwrap_or_default();
        while let (at, Some(sign)) = (self.at(), self.eat_any(signs)) {
            self.deepen()?;
            let form = Form::Binary(sign, Box::new([left, self.binary(level + 1)?]));
            left = Expression { at, form };
        }
        self.depth = outer;
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expression<'a>> {
        let at = self.at();
        let Some(sign) = self.eat_any(&["!", "-"]) else {
            return self.atom();
        };
        let form = Form::Unary(sign, Box::new(self.atom()?));
        Ok(Expression { at, form })
    }

    fn atom(&mut self) -> Parsed<Expression<'a>> {
        let (token, at) = self.rest[0].clone();
        let value = match token {
            Token::Fixed("(") => return self.condition(),
            Token::Name(_) => return self.named().map(|form| Expression { at, form }),
            Token::Int(value) => Value::Int(value),
            Token::Char(byte) => Value::Char(Some(byte)),
            Token::Text(bytes) => Value::Text(bytes.into()),
            Token::Fixed(word @ ("true" | "false")) => Value::Bool(word == "true"),
            Token::Fixed(word @ ("ALL_INPUT" | "START_OF_INPUT")) => {
                self.markers += 1;
                Value::Char((word != "ALL_INPUT").then_some(SEPARATOR))
            }
            Token::Fixed("input") => Value::Input,
            _ => return Err(self.expected("an expression")),
        };
        self.rest = &self.rest[1..];
        if matches!(value, Value::Input) {
            self.expect("(").and_then(|()| self.expect(")"))?;
        }
        let form = Form::Literal(value);
        Ok(Expression { at, form })
    }

    fn named(&mut self) -> Parsed<Form<'a>> {
        let name = self.name()?;
        if !self.eat(".") {
            return Ok(Form::Variable(name));
        }
        let method = self.name()?;
        self.expect("(")?;
        let arguments = self.list(")", Self::expression)?;
        Ok(Form::Method(name, method, arguments))
    }
}
