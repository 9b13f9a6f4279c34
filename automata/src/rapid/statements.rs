//! Each statement takes threads from one frontier to the next.

use serde_json::Map;

use super::arguments;
use super::circuit::{ANYWHERE, BEGINNING, Circuit, Counter, Frontier};
use super::evaluate::Scope;
use super::syntax::{Action, Expression, Form, Program, Statement, Variable};
use super::value::{SEPARATOR, Value};
use crate::error::Fault;
use crate::{Automaton, ByteSet, Gate};

/// The byte at which `if` and `while` look at counters.
const COUNTER_TEST: u8 = 0xFE;
const MOST_PRINTED: usize = 1000;

type Reached = Result<Frontier, Fault>;

struct Compiler<'a, 'p> {
    program: &'p Program<'a>,
    circuit: Circuit,
    scope: Scope<'a>,
    /// Where threads have met a `break` of the innermost `whenever`.
    breaks: Frontier,
    printed: Vec<Fault>,
}

/// Also returns what `debug` printed, and where.
pub(super) fn compile(
    program: &Program,
    given: &Map<String, serde_json::Value>,
) -> Result<(Automaton, Vec<Fault>), Fault> {
    let network = &program.network;
    let mut compiler = Compiler {
        program,
        circuit: Circuit::new(),
        scope: Scope(
            network
                .parameters
                .iter()
                .copied()
                .zip(arguments::values(network, given)?)
                .collect(),
        ),
        breaks: Vec::new(),
        printed: Vec::new(),
    };
    compiler.circuit.origin.0 = network.name.into();
    for statement in &network.body {
        match &statement.action {
            Action::Each {
                parallel: true,
                variable,
                values,
                body,
            } => {
                compiler.for_each(*variable, values, |compiler| compiler.start(body))?;
            }
            _ => compiler.start(statement)?,
        }
    }
    Ok((compiler.circuit.finish()?, compiler.printed))
}

impl<'a> Compiler<'a, '_> {
    /// Compiles a statement that runs by itself.
    fn start(&mut self, statement: &Statement<'a>) -> Result<(), Fault> {
        let from = match self.program.starts_itself {
            true => BEGINNING,
            false => self
                .circuit
                .state(ByteSet::from_iter([SEPARATOR]), &[ANYWHERE])?,
        };
        self.statement(statement, vec![from]).map(drop)
    }

    fn evaluate(&mut self, expression: &Expression) -> Result<Value, Fault> {
        self.scope.evaluate(expression, &mut self.circuit)
    }

    /// Compiles `statements` in turn, and forgets what they declare.
    fn block(&mut self, statements: &[Statement<'a>], from: Frontier) -> Reached {
        let outer = self.scope.0.len();
        let end = statements
            .iter()
            .try_fold(from, |from, statement| self.statement(statement, from));
        self.scope.0.truncate(outer);
        end
    }

    fn body(&mut self, statement: &Statement<'a>, from: Frontier) -> Reached {
        self.block(std::slice::from_ref(statement), from)
    }

    fn statement(&mut self, statement: &Statement<'a>, from: Frontier) -> Reached {
        self.circuit.origin.1 = statement.at;
        self.circuit.depth += 1;
        self.circuit.spend(1 + from.len())?;
        let mut end = self.action(&statement.action, from)?;
        self.circuit.depth -= 1;
        end.sort_unstable();
        end.dedup();
        Ok(end)
    }

    fn action(&mut self, action: &Action<'a>, mut from: Frontier) -> Reached {
        match action {
            Action::Block(statements) => return self.block(statements, from),
            Action::Test(test) => return self.test_or_count(test, from),
            Action::Call(place, arguments) => return self.call(*place, arguments, from),
            Action::If(test, then, otherwise) => {
                return self.branch(test, [Some(then), otherwise.as_deref()], from);
            }
            Action::While(test, body) => return self.repeat(test, body, from),
            Action::Whenever {
                guard,
                body,
                has_break,
            } => return self.whenever(guard, body, *has_break, from),
            Action::Either(arms) => {
                let ends = arms.iter().map(|arm| self.body(arm, from.clone()));
                return Ok(ends.collect::<Result<Vec<_>, _>>()?.concat());
            }
            Action::Each {
                parallel: true,
                variable,
                values,
                body,
            } => {
                let start = std::mem::take(&mut from);
                self.for_each(*variable, values, |compiler| {
                    compiler
                        .body(body, start.clone())
                        .map(|end| from.extend(end))
                })?;
            }
            Action::Each {
                variable,
                values,
                body,
                ..
            } => {
                self.for_each(*variable, values, |compiler| {
                    compiler
                        .body(body, std::mem::take(&mut from))
                        .map(|end| from = end)
                })?;
            }
            Action::Report if from.contains(&BEGINNING) => {
                return Err(self.circuit.fault(
                    "a thread can get here before it has read a byte, and has nothing to report",
                ));
            }
            Action::Report => from.iter().for_each(|&place| {
                self.circuit.elements[place as usize].report = Some(String::new())
            }),
            Action::Break => self.breaks.extend(&from),
            Action::Debug(name) => {
                let value = self.scope.get(name, &mut self.circuit)?;
                if self.printed.len() < MOST_PRINTED {
                    self.printed
                        .push(self.circuit.fault(format!("{name} = {value}")));
                }
            }
            Action::Assign(name, value) => {
                let (at, value) = (self.circuit.origin.1, self.evaluate(value)?);
                self.circuit.origin.1 = at;
                self.scope.assign(name, value, &mut self.circuit)?;
            }
            Action::Declare(variables) => {
                for (variable, initial) in variables {
                    self.declare(*variable, initial.as_ref(), &from)?;
                }
            }
        }
        Ok(from)
    }

    fn declare(
        &mut self,
        variable: Variable<'a>,
        initial: Option<&Expression>,
        from: &[u32],
    ) -> Result<(), Fault> {
        let value = match initial {
            Some(initial) => self.evaluate(initial)?,
            None if variable.of.base == "Counter" && variable.of.dimensions == 0 => {
                self.circuit.spend(20 + from.len())?;
                self.circuit
                    .counters
                    .push_mut(Counter::default())
                    .resets
                    .extend(from);
                Value::Counter(self.circuit.counters.len() - 1)
            }
            None => Value::Unset,
        };
        self.circuit.origin.1 = variable.at;
        self.scope.declare(variable, value, &mut self.circuit)
    }

    fn for_each(
        &mut self,
        variable: Variable<'a>,
        values: &Expression,
        mut each: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let items = match self.evaluate(values)? {
            Value::Array(items) => items,
            Value::Text(text) => text.iter().map(|&byte| Value::Char(Some(byte))).collect(),
            other => {
                return Err(self.circuit.fault(format!(
                    "expected a String or an array, not {}",
                    other.sort()
                )));
            }
        };
        let outer = self.scope.0.len();
        for item in items.iter() {
            self.circuit.origin.1 = variable.at;
            self.scope
                .declare(variable, item.clone(), &mut self.circuit)?;
            each(self)?;
            self.scope.0.truncate(outer);
        }
        Ok(())
    }

    fn call(&mut self, place: usize, arguments: &[Expression], from: Frontier) -> Reached {
        let (called, mut scope) = (&self.program.macros[place], Scope::default());
        for (parameter, argument) in called.parameters.iter().zip(arguments) {
            let value = self.evaluate(argument)?;
            self.circuit.origin.1 = argument.at;
            scope.declare(*parameter, value, &mut self.circuit)?;
        }
        let scope = std::mem::replace(&mut self.scope, scope);
        let caller = std::mem::replace(&mut self.circuit.origin.0, called.name.into());
        let end = self.block(&called.body, from);
        (self.scope, self.circuit.origin.0) = (scope, caller);
        end
    }

    fn test_or_count(&mut self, test: &Expression, from: Frontier) -> Reached {
        if let Form::Method(owner, method @ ("count" | "reset"), arguments) = &test.form
            && let (Value::Counter(place), []) =
                (self.scope.get(owner, &mut self.circuit)?, &arguments[..])
        {
            let counter = &mut self.circuit.counters[place];
            if *method == "count" {
                &mut counter.counts
            } else {
                &mut counter.resets
            }
            .extend(&from);
            return Ok(from);
        }
        let test = self.evaluate(test)?;
        self.follow(&test, true, &from)
    }

    /// Where threads stand once `test` has given `outcome`.
    fn follow(&mut self, test: &Value, outcome: bool, from: &[u32]) -> Reached {
        match test {
            Value::Bool(value) => Ok(if *value == outcome {
                from.into()
            } else {
                Vec::new()
            }),
            Value::Stream(test) => self.circuit.follow(test, outcome, from),
            Value::Signal(test) => {
                let holds = self
                    .circuit
                    .gate(if outcome { Gate::Or } else { Gate::Nor }, &[*test])?;
                Ok(vec![
                    self.circuit
                        .state(ByteSet::from_iter([COUNTER_TEST]), &[holds])?,
                ])
            }
            other => Err(self.circuit.fault(format!(
                "expected a condition, not {}; compare it with something",
                other.sort()
            ))),
        }
    }

    fn branch(
        &mut self,
        test: &Expression,
        arms: [Option<&Statement<'a>>; 2],
        from: Frontier,
    ) -> Reached {
        let (value, mut ends) = (self.evaluate(test)?, Vec::new());
        for (outcome, arm) in [true, false].into_iter().zip(arms) {
            if !matches!(value, Value::Bool(known) if known != outcome) {
                self.circuit.origin.1 = test.at;
                let start = self.follow(&value, outcome, &from)?;
                ends.extend(match arm {
                    Some(arm) => self.body(arm, start)?,
                    None => start,
                });
            }
        }
        Ok(ends)
    }

    fn repeat(&mut self, test: &Expression, body: &Statement<'a>, mut from: Frontier) -> Reached {
        let test = loop {
            match self.evaluate(test)? {
                Value::Bool(true) => from = self.body(body, from)?,
                Value::Bool(false) => return Ok(from),
                other => break other,
            }
        };
        let (first, stand_in) = (self.circuit.elements.len(), ANYWHERE - 1);
        from.push(stand_in);
        let (inside, exit) = (
            self.follow(&test, true, &from)?,
            self.follow(&test, false, &from)?,
        );
        let (elements, end) = (first..self.circuit.elements.len(), self.body(body, inside)?);
        self.circuit
            .close_loop(elements, stand_in, &end)
            .map(|()| exit)
    }

    /// A loop that `from` starts. Returns the gate that is high while it runs, the gate whose inputs
    /// stop it, and the state that carries it from one byte to the next.
    fn token(&mut self, from: &[u32]) -> Result<[u32; 3], Fault> {
        let carrier = self.circuit.state(ByteSet::ALL, from)?;
        let stops = self.circuit.gate(Gate::Nor, &[])?;
        let token = self.circuit.gate(Gate::And, &[carrier, stops])?;
        self.circuit
            .feed(carrier, &[token])
            .map(|()| [token, stops, carrier])
    }

    fn whenever(
        &mut self,
        guard: &Expression,
        body: &Statement<'a>,
        has_break: bool,
        mut from: Frontier,
    ) -> Reached {
        let (start, fed_by_breaks) = match self.evaluate(guard)? {
            Value::Stream(guard) => {
                let (again, stops) = if has_break {
                    self.token(&from)
                        .map(|[token, stops, _]| (token, Some(stops)))?
                } else if from.contains(&BEGINNING) {
                    (ANYWHERE, None)
                } else {
                    let carrier = self.circuit.state(ByteSet::ALL, &from)?;
                    self.circuit
                        .feed(carrier, &[carrier])
                        .map(|()| (carrier, None))?
                };
                from.push(again);
                (self.circuit.follow(&guard, true, &from)?, stops)
            }
            Value::Signal(holds) if has_break => {
                let [broken, rearms, carrier] = self.token(&[])?;
                self.circuit.feed(rearms, &from)?;
                let unbroken = self.circuit.gate(Gate::Nor, &[broken])?;
                (
                    vec![self.circuit.gate(Gate::And, &[holds, unbroken])?],
                    Some(carrier),
                )
            }
            Value::Signal(holds) => (vec![holds], None),
            other => {
                return Err(self.circuit.fault(format!(
                    "`whenever` tests the input or counters, not {}",
                    other.sort()
                )));
            }
        };
        let outer = std::mem::take(&mut self.breaks);
        let end = self.body(body, start)?;
        let breaks = std::mem::replace(&mut self.breaks, outer);
        fed_by_breaks
            .map_or(Ok(()), |element| self.circuit.feed(element, &breaks))
            .map(|()| end)
    }
}
