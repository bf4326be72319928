//! `awk`, for choosing lines and printing fields.

mod parse;

use std::collections::HashMap;

use self::parse::{Expression, Statement, When, parse, unsupported};
use super::options::Options;
use super::pattern::{Pattern, Syntax};
use super::sort::leading_number;
use super::{Process, Run, lines, refuse, within_limit};

#[derive(Clone)]
enum Value {
    Number(f64),
    Text(String),
    /// From the input, or never set: it compares as a number if it looks like one.
    Loose(String),
}

#[derive(PartialEq)]
enum Flow {
    On,
    Next,
    Exit,
}

#[derive(Default)]
struct Machine {
    variables: HashMap<String, Value>,
    /// The line, and then its fields.
    fields: Vec<String>,
    separator: Option<(String, Pattern)>,
}

pub fn run(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let options = Options::parse("awk", &["F= v="], arguments)?;
    let Some((program, operands)) = options.operands.split_first() else {
        return refuse("awk: a program is missing");
    };
    let (rules, mut machine) = (parse(program)?, Machine::default());
    let defaults = [("FS", options.value("F").unwrap_or(" ")), ("OFS", " "), ("NR", "0")];
    for (name, value) in
        defaults.into_iter().chain(options.values("v").filter_map(|setting| setting.split_once('=')))
    {
        if ["RS", "ORS", "IGNORECASE"].contains(&name) {
            return Err(unsupported());
        }
        machine.set(name, Value::Loose(value.replace("\\t", "\t")));
    }
    let mut flow = Flow::On;
    for (_, action) in rules.iter().filter(|(when, _)| matches!(when, When::Begin)) {
        flow = if flow == Flow::Exit { flow } else { machine.perform(process, action)? };
    }
    let mut in_range = vec![false; rules.len()];
    for (name, text) in process.inputs(operands)? {
        machine.set("FILENAME", Value::Text(name));
        for (number, line) in (1..).zip(lines(&text)) {
            if flow == Flow::Exit {
                break;
            }
            machine.read(line, number)?;
            flow = machine.apply(process, &rules, &mut in_range)?;
        }
    }
    for (_, action) in rules.iter().filter(|(when, _)| matches!(when, When::End)) {
        machine.perform(process, action)?;
    }
    process.status(2)
}

impl Machine {
    fn set(&mut self, name: &str, value: Value) {
        self.variables.insert(name.to_owned(), value);
    }

    fn get(&self, name: &str) -> Value {
        self.variables.get(name).cloned().unwrap_or(Value::Loose(String::new()))
    }

    fn field(&self, number: usize) -> &str {
        self.fields.get(number).map_or("", String::as_str)
    }

    fn read(&mut self, line: &str, number: u32) -> Run<()> {
        let separator = self.get("FS").text();
        self.fields = vec![line.to_owned()];
        if separator == " " {
            self.fields.extend(line.split([' ', '\t']).filter(|field| !field.is_empty()).map(str::to_owned));
        } else if !line.is_empty() {
            let pattern = match self.separator.take().filter(|(known, _)| *known == separator) {
                Some((_, pattern)) => pattern,
                None if separator.is_empty() => return Err(unsupported()),
                None => Pattern::new(
                    &separator,
                    if separator.chars().count() == 1 { Syntax::Fixed } else { Syntax::Extended },
                    false,
                )?,
            };
            let mut start = 0;
            for found in pattern.find_all(line).filter(|found| !found.is_empty()) {
                self.fields.push(line[std::mem::replace(&mut start, found.end)..found.start].to_owned());
            }
            self.fields.push(line[start..].to_owned());
            self.separator = Some((separator, pattern));
        }
        for (name, count) in [
            ("NF", self.fields.len() as f64 - 1.0),
            ("FNR", number.into()),
            ("NR", self.get("NR").number() + 1.0),
        ] {
            self.set(name, Value::Number(count));
        }
        Ok(())
    }

    fn apply(
        &mut self,
        process: &mut Process,
        rules: &[(When, Statement)],
        in_range: &mut [bool],
    ) -> Run<Flow> {
        for ((when, action), in_range) in rules.iter().zip(in_range) {
            process.tick()?;
            let applies = match when {
                When::Begin | When::End => false,
                When::Always => true,
                When::Holds(condition) => self.value(condition)?.is_true(),
                When::Between(from, to) => {
                    let applies = *in_range || self.value(from)?.is_true();
                    *in_range = applies && !self.value(to)?.is_true();
                    applies
                }
            };
            let flow = if applies { self.perform(process, action)? } else { Flow::On };
            if flow != Flow::On {
                return Ok(flow);
            }
        }
        Ok(Flow::On)
    }

    fn perform(&mut self, process: &mut Process, statement: &Statement) -> Run<Flow> {
        match statement {
            Statement::Print(values) if values.is_empty() => process.line(self.field(0))?,
            Statement::Print(values) => {
                for (at, value) in values.iter().enumerate() {
                    process.write(&if at > 0 { self.get("OFS").text() } else { String::new() })?;
                    process.write(&self.value(value)?.text())?;
                }
                process.line("")?;
            }
            Statement::Evaluate(expression) => drop(self.value(expression)?),
            Statement::If(condition, branches) => {
                let branch = usize::from(!self.value(condition)?.is_true());
                return self.perform(process, &branches[branch]);
            }
            Statement::Block(statements) => {
                let mut flows = statements.iter().map(|statement| self.perform(process, statement));
                return flows.find(|flow| !matches!(flow, Ok(Flow::On))).unwrap_or(Ok(Flow::On));
            }
            Statement::Next => return Ok(Flow::Next),
            Statement::Exit => return Ok(Flow::Exit),
        }
        Ok(Flow::On)
    }

    fn value(&mut self, expression: &Expression) -> Run<Value> {
        Ok(match expression {
            Expression::Number(number) => Value::Number(*number),
            Expression::Text(text) => Value::Text(text.clone()),
            Expression::Regex(pattern) => pattern.matches(self.field(0)).into(),
            Expression::Variable(name) => self.get(name),
            Expression::Field(number) => match self.value(number)?.number() {
                number if number < 0.0 => return refuse("awk: a field's number is negative"),
                number => Value::Loose(self.field(number as usize).to_owned()),
            },
            Expression::Not(inner) => (!self.value(inner)?.is_true()).into(),
            Expression::Binary(operator, sides) => self.binary(operator, &sides[0], &sides[1])?,
            Expression::Call(function, arguments) => {
                let arguments =
                    arguments.iter().map(|argument| self.value(argument)).collect::<Run<Vec<_>>>()?;
                self.call(function, &arguments)?
            }
            Expression::Assign(name, value) => {
                let value = self.value(value)?;
                self.set(name, value.clone());
                within_limit(self.variables.values().map(Value::size).sum())?;
                value
            }
        })
    }

    fn binary(&mut self, operator: &str, left: &Expression, right: &Expression) -> Run<Value> {
        let left = self.value(left)?;
        let right = match (operator, right) {
            ("&&", _) => return Ok((left.is_true() && self.value(right)?.is_true()).into()),
            ("||", _) => return Ok((left.is_true() || self.value(right)?.is_true()).into()),
            ("~" | "!~", Expression::Regex(pattern)) => {
                return Ok((pattern.matches(&left.text()) == (operator == "~")).into());
            }
            _ => self.value(right)?,
        };
        within_limit(left.size() + right.size())?;
        let (a, b) = (left.number(), right.number());
        let order = || {
            if left.is_numeric(&right) && right.is_numeric(&left) {
                (a + 0.0).total_cmp(&(b + 0.0))
            } else {
                left.text().cmp(&right.text())
            }
        };
        Ok(match operator {
            "" => Value::Text(left.text() + &right.text()),
            "~" | "!~" => (Pattern::new(&right.text(), Syntax::Extended, false)?.matches(&left.text())
                == (operator == "~"))
                .into(),
            "+" => Value::Number(a + b),
            "-" => Value::Number(a - b),
            "*" => Value::Number(a * b),
            "/" | "%" if b == 0.0 => return refuse("awk: division by zero"),
            "/" => Value::Number(a / b),
            "%" => Value::Number(a % b),
            "==" => order().is_eq().into(),
            "!=" => order().is_ne().into(),
            "<" => order().is_lt().into(),
            "<=" => order().is_le().into(),
            ">" => order().is_gt().into(),
            _ => order().is_ge().into(),
        })
    }

    fn call(&self, function: &str, arguments: &[Value]) -> Run<Value> {
        let count = |text: &str| text.chars().count() as f64;
        Ok(match (function, arguments) {
            ("length", []) => Value::Number(count(self.field(0))),
            ("length", [text]) => Value::Number(count(&text.text())),
            ("tolower", [text]) => Value::Text(text.text().to_lowercase()),
            ("toupper", [text]) => Value::Text(text.text().to_uppercase()),
            ("index", [text, part]) => Value::Number(
                text.text().split_once(&part.text()).map_or(0.0, |(before, _)| count(before) + 1.0),
            ),
            ("substr", [text, from, length @ ..]) if length.len() < 2 => {
                let length = length.first().map_or(usize::MAX, |length| length.number() as usize);
                Value::Text(text.text().chars().skip((from.number() - 1.0) as usize).take(length).collect())
            }
            _ => return Err(unsupported()),
        })
    }
}

impl Value {
    fn text(&self) -> String {
        match self {
            Self::Text(text) | Self::Loose(text) => text.clone(),
            Self::Number(whole) if whole.fract() == 0.0 => (whole + 0.0).to_string(),
            // Six significant digits.
            Self::Number(number) => format!("{number:.5e}").parse().unwrap_or(*number).to_string(),
        }
    }

    fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Text(text) | Self::Loose(text) => leading_number(text.trim_start().trim_start_matches('+')),
        }
    }

    fn size(&self) -> usize {
        if let Self::Text(text) | Self::Loose(text) = self { text.len() } else { 0 }
    }

    /// Whether it compares with `other` as a number. A variable that was never set does so with any number.
    fn is_numeric(&self, other: &Self) -> bool {
        match self {
            Self::Loose(text) if text.is_empty() => matches!(other, Self::Number(_)),
            Self::Loose(text) => {
                text.trim().parse::<f64>().is_ok() && text.contains(|c: char| c.is_ascii_digit())
            }
            _ => matches!(self, Self::Number(_)),
        }
    }

    fn is_true(&self) -> bool {
        if self.is_numeric(&Self::Number(0.0)) { self.number() != 0.0 } else { self.size() > 0 }
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Number(truth.into())
    }
}
