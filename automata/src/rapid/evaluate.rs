//! Variables, and the values of expressions.

use std::rc::Rc;

use super::circuit::Circuit;
use super::syntax::{Expression, Form, Variable};
use super::value::{Shape, Stream, Value};
use crate::Gate;
use crate::error::Fault;

/// The variables of one call of a macro, the innermost last.
#[derive(Default)]
pub(super) struct Scope<'a>(pub Vec<(Variable<'a>, Value)>);

impl<'a> Scope<'a> {
    pub fn declare(
        &mut self,
        variable: Variable<'a>,
        value: Value,
        circuit: &mut Circuit,
    ) -> Result<(), Fault> {
        if !matches!(value, Value::Unset) && !value.is(variable.of, &mut circuit.steps_left) {
            circuit.spend(1)?;
            let Variable { name, of, .. } = variable;
            return Err(circuit.fault(format!("`{name}` is of type {of}, and cannot hold {value}")));
        }
        self.0.push((variable, value));
        Ok(())
    }

    pub fn assign(&mut self, name: &str, value: Value, circuit: &mut Circuit) -> Result<(), Fault> {
        let place = self.place(name, circuit)?;
        self.declare(self.0[place].0, value, circuit)?;
        self.0.swap_remove(place);
        Ok(())
    }

    fn place(&self, name: &str, circuit: &mut Circuit) -> Result<usize, Fault> {
        let place = self.0.iter().rposition(|(known, _)| known.name == name);
        let place = place.ok_or_else(|| circuit.fault(format!("`{name}` is not declared here")))?;
        circuit.spend((self.0.len() - place) / 16).map(|()| place)
    }

    pub fn get(&self, name: &str, circuit: &mut Circuit) -> Result<Value, Fault> {
        match &self.0[self.place(name, circuit)?].1 {
            Value::Unset => Err(circuit.fault(format!("`{name}` has no value yet"))),
            value => Ok(value.clone()),
        }
    }

    pub fn evaluate_all(
        &self,
        expressions: &[Expression],
        circuit: &mut Circuit,
    ) -> Result<Vec<Value>, Fault> {
        let evaluate = |expression| self.evaluate(expression, circuit);
        expressions.iter().map(evaluate).collect()
    }

    pub fn evaluate(&self, expression: &Expression, circuit: &mut Circuit) -> Result<Value, Fault> {
        circuit.at = expression.at;
        circuit.depth += 1;
        circuit.spend(1)?;
        let value = match &expression.form {
            Form::Literal(value) => value.clone(),
            Form::Variable(name) => self.get(name, circuit)?,
            Form::Array(items) => Value::Array(self.evaluate_all(items, circuit)?.into()),
            Form::Method(owner, name, arguments) => {
                let arguments = self.evaluate_all(arguments, circuit)?;
                circuit.at = expression.at;
                let owner = (*owner != "Integer")
                    .then(|| self.get(owner, circuit))
                    .transpose()?;
                method(owner, name, &arguments, circuit)?
            }
            Form::Unary(sign, inner) => unary(sign, self.evaluate(inner, circuit)?, circuit)?,
            Form::Binary(sign, sides) => match (*sign, self.evaluate(&sides[0], circuit)?) {
                ("&&", settled @ Value::Bool(false)) | ("||", settled @ Value::Bool(true)) => {
                    settled
                }
                (_, left) => {
                    let right = self.evaluate(&sides[1], circuit)?;
                    circuit.at = expression.at;
                    binary(sign, left, right, circuit)?
                }
            },
        };
        circuit.depth -= 1;
        Ok(value)
    }
}

/// Calls a method of `owner`, or a static method of `Integer` if that is `None`.
fn method(
    owner: Option<Value>,
    name: &str,
    arguments: &[Value],
    circuit: &mut Circuit,
) -> Result<Value, Fault> {
    let index = |value: i64| usize::try_from(value).unwrap_or(usize::MAX);
    let outside = circuit.fault("this lies outside the String");
    Ok(match (owner, name, arguments) {
        (None, "range", &[Value::Int(from), Value::Int(to)]) => {
            circuit.spend(index(to.saturating_sub(from).max(0)).saturating_mul(4))?;
            Value::Array((from..to).map(Value::Int).collect())
        }
        (Some(Value::Text(text)), "length", []) => Value::Int(text.len() as i64),
        (Some(Value::Text(text)), "charAt", &[Value::Int(at)]) => Value::Char(Some(*text.get(index(at)).ok_or(outside)?)),
        (Some(Value::Text(text)), "sub", &[Value::Int(from), Value::Int(to)]) => {
            let part = text.get(index(from)..index(to)).ok_or(outside)?;
            circuit.spend(part.len() / 8)?;
            Value::Text(part.into())
        }
        (Some(Value::Counter(_)), "count" | "reset", []) => return Err(circuit.fault(format!("`{name}()` is a statement, and has no value"))),
        _ => return Err(circuit.fault(format!(
            "there is no such `{name}`; a String has length(), charAt(int) and sub(int, int), a Counter count() and reset(), and Integer range(int, int)"
        ))),
    })
}

fn unary(sign: &str, value: Value, circuit: &mut Circuit) -> Result<Value, Fault> {
    Ok(match (sign, value) {
        ("-", value @ Value::Int(_)) => binary(sign, Value::Int(0), value, circuit)?,
        ("!", Value::Bool(value)) => Value::Bool(!value),
        ("!", Value::Stream(test)) => Value::Stream(test.negated()),
        ("!", Value::Signal(test)) => Value::Signal(circuit.gate(Gate::Nor, &[test])?),
        (_, value) => {
            return Err(circuit.fault(format!("`{sign}` does not apply to {}", value.type_name())));
        }
    })
}

fn binary(sign: &str, left: Value, right: Value, circuit: &mut Circuit) -> Result<Value, Fault> {
    use Value::{Bool, Char, Counter, Input, Int, Signal};

    let overflow = "this overflows, or divides by zero";
    let arithmetic = |value: Option<i64>| value.map(Int).ok_or_else(|| circuit.fault(overflow));
    let is_run_time = |value: &Value| matches!(value, Input | Counter(_));
    let comparable =
        left.type_name() == right.type_name() || is_run_time(&left) || is_run_time(&right);
    Ok(match (sign, left, right) {
        ("!=", left, right) if comparable => {
            let equal = binary("==", left, right, circuit)?;
            unary("!", equal, circuit)?
        }
        ("+", Int(a), Int(b)) => arithmetic(a.checked_add(b))?,
        ("-", Int(a), Int(b)) => arithmetic(a.checked_sub(b))?,
        ("*", Int(a), Int(b)) => arithmetic(a.checked_mul(b))?,
        ("%", Int(a), Int(b)) => arithmetic(a.checked_rem(b))?,
        ("<" | "<=" | "==" | ">=" | ">", Int(a), Int(b)) => {
            Bool(sign.contains(['<', '=', '>'][(a.cmp(&b) as i8 + 1) as usize]))
        }
        ("==", Bool(a), Bool(b)) => Bool(a == b),
        ("==", Char(a), Char(b)) => Bool(a == b),
        ("==", Input, Char(char)) | ("==", Char(char), Input) => {
            Value::Stream(Stream::equal_to(char))
        }
        ("&&" | "&", Bool(a), Bool(b)) => Bool(a && b),
        ("||", Bool(a), Bool(b)) => Bool(a || b),
        ("&&" | "&", Signal(a), Signal(b)) => Signal(circuit.gate(Gate::And, &[a, b])?),
        ("||", Signal(a), Signal(b)) => Signal(circuit.gate(Gate::Or, &[a, b])?),
        ("&&" | "&" | "||", Value::Stream(a), Value::Stream(b)) => {
            let common = a.len.filter(|_| a.len == b.len);
            let (len, shape) = match sign {
                "&&" => (a.len.zip(b.len).map(|(a, b)| a + b), Shape::Then([a, b])),
                "&" => (common, Shape::Both([a, b])),
                _ => (common, Shape::Or([a, b])),
            };
            Value::Stream(Rc::new(Stream { shape, len }))
        }
        ("<" | "<=" | "==" | ">=" | ">", Counter(counter), Int(n)) => {
            Signal(compare(counter, sign, n, circuit)?)
        }
        ("<" | "<=" | "==" | ">=" | ">", Int(n), Counter(counter)) => {
            let mirrored = if sign.contains('<') {
                sign.replace('<', ">")
            } else {
                sign.replace('>', "<")
            };
            Signal(compare(counter, &mirrored, n, circuit)?)
        }
        (_, left, right) => {
            let (left, right) = (left.type_name(), right.type_name());
            return Err(circuit.fault(format!("`{sign}` does not apply to {left} and {right}")));
        }
    })
}

fn compare(counter: usize, sign: &str, n: i64, circuit: &mut Circuit) -> Result<u32, Fault> {
    if sign == "==" {
        let at_least = compare(counter, ">=", n, circuit)?;
        let at_most = compare(counter, "<=", n, circuit)?;
        return circuit.gate(Gate::And, &[at_least, at_most]);
    }
    let reached = circuit.reached(counter, n.saturating_add(matches!(sign, ">" | "<=").into()))?;
    match sign {
        "<" | "<=" => circuit.gate(Gate::Nor, &[reached]),
        _ => Ok(reached),
    }
}
