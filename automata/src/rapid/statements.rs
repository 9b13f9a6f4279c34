//! Each statement takes threads from one frontier to the next.

use serde_json::Map;

use super::arguments;
use super::circuit::{ANYWHERE, BEGINNING, Circuit, Counter, Frontier};
use super::evaluate::Scope;
use super::syntax::{Action, Each, Expression, Form, Program, Statement, Variable};
use super::value::{SEPARATOR, Value};
use crate::error::Fault;
use crate::{Automaton, ByteSet, Gate};

/// The byte at which `if` and `while` look at counters.
const COUNTER_TEST: u8 = 0xFE;
const MOST_PRINTED: usize = 1000;

type Reached = Result<Frontier, Fault>;

/// Three elements in a loop, which remember one bit from byte to byte.
struct Latch {
    /// The state whose inputs set it, from the next byte on.
    set: u32,
    /// The gate whose inputs clear it.
    reset: u32,
    /// The gate that is high while it is set.
    output: u32,
}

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
    let values = arguments::values(network, given)?;
    let mut compiler = Compiler {
        program,
        circuit: Circuit::new(),
        scope: Scope(network.parameters.iter().copied().zip(values).collect()),
        breaks: Vec::new(),
        printed: Vec::new(),
    };
    compiler.circuit.macro_name = network.name.into();
    for statement in &network.body {
        match &statement.action {
            Action::Each(each) if each.parallel => {
                compiler.for_each(each, |compiler| compiler.start(&each.body))?;
            }
            _ => compiler.start(statement)?,
        }
    }
    Ok((compiler.circuit.finish()?, compiler.printed))
}

impl<'a> Compiler<'a, '_> {
    /// Compiles a statement that runs by itself.
    fn start(&mut self, statement: &Statement<'a>) -> Result<(), Fault> {
        let separator = ByteSet::from_iter([SEPARATOR]);
        let from = match self.program.starts_itself {
            true => BEGINNING,
            false => self.circuit.state(separator, &[ANYWHERE])?,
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
        self.circuit.at = statement.at;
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
            Action::Each(each) if each.parallel => {
                let start = std::mem::take(&mut from);
                self.for_each(each, |compiler| {
                    from.extend(compiler.body(&each.body, start.clone())?);
                    Ok(())
                })?;
            }
            Action::Each(each) => self.for_each(each, |compiler| {
                from = compiler.body(&each.body, std::mem::take(&mut from))?;
                Ok(())
            })?,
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
                let at = self.circuit.at;
                let value = self.evaluate(value)?;
                self.circuit.at = at;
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
                let counter = self.circuit.counters.push_mut(Counter::default());
                counter.resets.extend(from);
                Value::Counter(self.circuit.counters.len() - 1)
            }
            None => Value::Unset,
        };
        self.circuit.at = variable.at;
        self.scope.declare(variable, value, &mut self.circuit)
    }

    /// Calls `compile_body` once for each value, with the loop's variable bound to it.
    fn for_each(
        &mut self,
        each: &Each<'a>,
        mut compile_body: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let items = match self.evaluate(&each.values)? {
            Value::Array(items) => items,
            Value::Text(text) => text.iter().map(|&byte| Value::Char(Some(byte))).collect(),
            other => {
                let problem = format!("expected a String or an array, not {}", other.type_name());
                return Err(self.circuit.fault(problem));
            }
        };
        let outer = self.scope.0.len();
        for item in items.iter() {
            self.circuit.at = each.variable.at;
            self.scope
                .declare(each.variable, item.clone(), &mut self.circuit)?;
            compile_body(self)?;
            self.scope.0.truncate(outer);
        }
        Ok(())
    }

    fn call(&mut self, place: usize, arguments: &[Expression], from: Frontier) -> Reached {
        let called = &self.program.macros[place];
        let mut scope = Scope::default();
        for (parameter, argument) in called.parameters.iter().zip(arguments) {
            let value = self.evaluate(argument)?;
            self.circuit.at = argument.at;
            scope.declare(*parameter, value, &mut self.circuit)?;
        }
        let scope = std::mem::replace(&mut self.scope, scope);
        let caller = std::mem::replace(&mut self.circuit.macro_name, called.name.into());
        let end = self.block(&called.body, from);
        (self.scope, self.circuit.macro_name) = (scope, caller);
        end
    }

    fn test_or_count(&mut self, test: &Expression, from: Frontier) -> Reached {
        if let Form::Method(owner, method @ ("count" | "reset"), arguments) = &test.form
            && let (Value::Counter(place), []) =
                (self.scope.get(owner, &mut self.circuit)?, &arguments[..])
        {
            let counter = &mut self.circuit.counters[place];
            match *method {
                "count" => counter.counts.extend(&from),
                _ => counter.resets.extend(&from),
            }
            return Ok(from);
        }
        let test = self.evaluate(test)?;
        self.follow(&test, true, &from)
    }

    /// Where threads stand once `test` has given `outcome`.
    fn follow(&mut self, test: &Value, outcome: bool, from: &[u32]) -> Reached {
        match test {
            Value::Bool(value) if *value == outcome => Ok(from.into()),
            Value::Bool(_) => Ok(Vec::new()),
            Value::Stream(test) => self.circuit.follow(test, outcome, from),
            Value::Signal(test) => {
                let gate = if outcome { Gate::Or } else { Gate::Nor };
                let holds = self.circuit.gate(gate, &[*test])?;
                let marker = ByteSet::from_iter([COUNTER_TEST]);
                Ok(vec![self.circuit.state(marker, &[holds])?])
            }
            other => Err(self.circuit.fault(format!(
                "expected a condition, not {}; compare it with something",
                other.type_name()
            ))),
        }
    }

    fn branch(
        &mut self,
        test: &Expression,
        arms: [Option<&Statement<'a>>; 2],
        from: Frontier,
    ) -> Reached {
        let value = self.evaluate(test)?;
        let mut ends = Vec::new();
        for (outcome, arm) in [true, false].into_iter().zip(arms) {
            if !matches!(value, Value::Bool(known) if known != outcome) {
                self.circuit.at = test.at;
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
        let first = self.circuit.elements.len();
        let stand_in = ANYWHERE - 1;
        from.push(stand_in);
        let inside = self.follow(&test, true, &from)?;
        let exit = self.follow(&test, false, &from)?;
        let test_elements = first..self.circuit.elements.len();
        let end = self.body(body, inside)?;
        self.circuit.close_loop(test_elements, stand_in, &end)?;
        Ok(exit)
    }

    /// Builds a latch that `from` sets.
    fn latch(&mut self, from: &[u32]) -> Result<Latch, Fault> {
        let set = self.circuit.state(ByteSet::ALL, from)?;
        let reset = self.circuit.gate(Gate::Nor, &[])?;
        let output = self.circuit.gate(Gate::And, &[set, reset])?;
        self.circuit.feed(set, &[output])?;
        Ok(Latch { set, reset, output })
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
                    let running = self.latch(&from)?;
                    (running.output, Some(running.reset))
                } else if from.contains(&BEGINNING) {
                    (ANYWHERE, None)
                } else {
                    let carrier = self.circuit.state(ByteSet::ALL, &from)?;
                    self.circuit.feed(carrier, &[carrier])?;
                    (carrier, None)
                };
                from.push(again);
                (self.circuit.follow(&guard, true, &from)?, stops)
            }
            Value::Signal(holds) if has_break => {
                let broken = self.latch(&[])?;
                self.circuit.feed(broken.reset, &from)?;
                let unbroken = self.circuit.gate(Gate::Nor, &[broken.output])?;
                let fires = self.circuit.gate(Gate::And, &[holds, unbroken])?;
                (vec![fires], Some(broken.set))
            }
            Value::Signal(holds) => (vec![holds], None),
            other => {
                let found = other.type_name();
                let problem = format!("`whenever` tests the input or counters, not {found}");
                return Err(self.circuit.fault(problem));
            }
        };
        let outer = std::mem::take(&mut self.breaks);
        let end = self.body(body, start)?;
        let breaks = std::mem::replace(&mut self.breaks, outer);
        if let Some(element) = fed_by_breaks {
            self.circuit.feed(element, &breaks)?;
        }
        Ok(end)
    }
}
