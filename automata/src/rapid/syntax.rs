//! A program as a tree. Each `at` is an offset in the source.

use super::value::{Type, Value};

pub(super) struct Program<'a> {
    pub macros: Vec<Macro<'a>>,
    pub network: Macro<'a>,
    /// Whether some `whenever` mentions `ALL_INPUT` or `START_OF_INPUT` in its guard.
    pub starts_itself: bool,
}

pub(super) struct Macro<'a> {
    pub name: &'a str,
    pub parameters: Vec<Variable<'a>>,
    pub body: Vec<Statement<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Variable<'a> {
    pub name: &'a str,
    pub of: Type<'a>,
    pub at: usize,
}

pub(super) struct Statement<'a> {
    pub at: usize,
    pub action: Action<'a>,
}

pub(super) enum Action<'a> {
    Block(Vec<Statement<'a>>),
    Test(Expression<'a>),
    Report,
    Break,
    Debug(&'a str),
    Declare(Vec<(Variable<'a>, Option<Expression<'a>>)>),
    Assign(&'a str, Expression<'a>),
    /// The macro's place in the program.
    Call(usize, Vec<Expression<'a>>),
    If(
        Expression<'a>,
        Box<Statement<'a>>,
        Option<Box<Statement<'a>>>,
    ),
    While(Expression<'a>, Box<Statement<'a>>),
    Whenever {
        guard: Expression<'a>,
        body: Box<Statement<'a>>,
        has_break: bool,
    },
    Each(Each<'a>),
    Either(Vec<Statement<'a>>),
}

/// `some` if it is parallel, and `foreach` if not.
pub(super) struct Each<'a> {
    pub parallel: bool,
    pub variable: Variable<'a>,
    pub values: Expression<'a>,
    pub body: Box<Statement<'a>>,
}

pub(super) struct Expression<'a> {
    pub at: usize,
    pub form: Form<'a>,
}

pub(super) enum Form<'a> {
    Literal(Value),
    Variable(&'a str),
    Array(Vec<Expression<'a>>),
    Method(&'a str, &'a str, Vec<Expression<'a>>),
    Unary(&'a str, Box<Expression<'a>>),
    Binary(&'a str, Box<[Expression<'a>; 2]>),
}
