//! Parses the part of awk that has no loops, arrays or output files.

use crate::sandbox::pattern::{Pattern, Syntax, delimited};
use crate::sandbox::{Run, Stop};

const SUPPORTED: &str = "Supported: patterns, ranges, BEGIN, END, print, if, next, exit, fields, variables, comparisons, \
    arithmetic, length, substr, index, tolower and toupper";
/// Bounds the depth of the tree, which is walked by recursion.
const MAX_TOKENS: usize = 300;
const SYMBOLS: &str = "&& || == != <= >= !~ ++ -- += -= { } ( ) ; , $ ! ~ < > = + - * / %";
/// From the loosest to the tightest. The empty one is concatenation.
const LEVELS: [&[&str]; 7] = [
    &["||"],
    &["&&"],
    &["~", "!~"],
    &["==", "!=", "<=", ">=", "<", ">"],
    &[""],
    &["+", "-"],
    &["*", "/", "%"],
];
const FUNCTIONS: [&str; 5] = ["length", "substr", "index", "tolower", "toupper"];
const KEYWORDS: &str =
    "BEGIN END print printf if else next exit for while do in getline function delete RS ORS IGNORECASE";

pub enum Expression {
    Number(f64),
    Text(String),
    Regex(Box<Pattern>),
    Variable(String),
    Field(Box<Expression>),
    Not(Box<Expression>),
    Binary(&'static str, Box<[Expression; 2]>),
    Call(&'static str, Vec<Expression>),
    Assign(String, Box<Expression>),
}

pub enum Statement {
    Print(Vec<Expression>),
    Evaluate(Expression),
    If(Expression, Box<[Statement; 2]>),
    Block(Vec<Statement>),
    Next,
    Exit,
}

pub enum When {
    Begin,
    End,
    Always,
    Holds(Expression),
    Between(Expression, Expression),
}

#[derive(Clone, PartialEq)]
enum Token {
    Number(f64),
    Text(String),
    Regex(String),
    Name(String),
    Symbol(&'static str),
}

struct Parser {
    /// Last first.
    tokens: Vec<Token>,
    /// Here a `>` would write to a file.
    printing: bool,
}

pub fn unsupported() -> Stop {
    Stop::Refused(format!("awk: this program is not supported. {SUPPORTED}"))
}

pub fn parse(program: &str) -> Run<Vec<(When, Statement)>> {
    let mut parser = Parser { tokens: tokens(program)?, printing: false };
    let mut rules = Vec::new();
    while !parser.tokens.is_empty() {
        if parser.eat(";") {
            continue;
        }
        let when = match () {
            () if parser.eat("BEGIN") => When::Begin,
            () if parser.eat("END") => When::End,
            () if parser.sees("{") => When::Always,
            () => match (parser.expression()?, parser.eat(",")) {
                (from, true) => When::Between(from, parser.expression()?),
                (condition, false) => When::Holds(condition),
            },
        };
        let is_bare = parser.tokens.is_empty() || parser.sees(";");
        rules.push((when, if is_bare { Statement::Print(Vec::new()) } else { parser.block()? }));
    }
    Ok(rules)
}

fn tokens(program: &str) -> Run<Vec<Token>> {
    let (mut tokens, mut chars) = (Vec::new(), program.chars().peekable());
    while let Some(c) = chars.next() {
        let after_value = match tokens.last() {
            Some(Token::Name(name)) => name != "print",
            Some(Token::Symbol(symbol)) => *symbol == ")",
            last => last.is_some(),
        };
        let mut run = |wanted: fn(&char) -> bool| {
            [c].into_iter().chain(std::iter::from_fn(|| chars.next_if(wanted))).collect::<String>()
        };
        tokens.push(match c {
            ' ' | '\t' => continue,
            '\n' => Token::Symbol(";"),
            '0'..='9' | '.' => {
                Token::Number(run(|c| c.is_ascii_digit() || *c == '.').parse().map_err(|_| unsupported())?)
            }
            'a'..='z' | 'A'..='Z' | '_' => Token::Name(run(|c| c.is_ascii_alphanumeric() || *c == '_')),
            '"' => Token::Text(delimited(&mut chars, '"')?.replace("\\\\", "\\")),
            '/' if !after_value => Token::Regex(delimited(&mut chars, '/')?),
            _ => {
                let ahead: String = [c].into_iter().chain(chars.peek().copied()).collect();
                let symbol =
                    SYMBOLS.split(' ').find(|symbol| ahead.starts_with(symbol)).ok_or_else(unsupported)?;
                chars.next_if(|_| symbol.len() == 2);
                Token::Symbol(symbol)
            }
        });
    }
    tokens.reverse();
    if tokens.len() > MAX_TOKENS { Err(unsupported()) } else { Ok(tokens) }
}

impl Parser {
    fn sees(&self, word: &str) -> bool {
        matches!(self.tokens.last(), Some(Token::Symbol(seen)) if *seen == word)
            || matches!(self.tokens.last(), Some(Token::Name(seen)) if seen == word)
    }

    fn eat(&mut self, word: &str) -> bool {
        self.sees(word) && self.tokens.pop().is_some()
    }

    fn expect(&mut self, word: &str) -> Run<()> {
        if self.eat(word) { Ok(()) } else { Err(unsupported()) }
    }

    fn block(&mut self) -> Run<Statement> {
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.eat("}") {
            if !self.eat(";") {
                statements.push(self.statement()?);
            }
        }
        Ok(Statement::Block(statements))
    }

    fn statement(&mut self) -> Run<Statement> {
        let statement = match () {
            () if self.sees("{") => return self.block(),
            () if self.eat("if") => {
                let (condition, then) =
                    (self.sees("(").then(|| self.primary()).ok_or_else(unsupported)??, self.statement()?);
                self.eat(";");
                let otherwise =
                    if self.eat("else") { self.statement()? } else { Statement::Block(Vec::new()) };
                return Ok(Statement::If(condition, Box::new([then, otherwise])));
            }
            () if self.eat("next") => Statement::Next,
            () if self.eat("exit") => Statement::Exit,
            () if self.eat("print") => {
                self.printing = true;
                let values = if self.sees(";") || self.sees("}") { Vec::new() } else { self.list()? };
                self.printing = false;
                Statement::Print(values)
            }
            () => Statement::Evaluate(self.expression()?),
        };
        if self.sees(";") || self.sees("}") { Ok(statement) } else { Err(unsupported()) }
    }

    fn list(&mut self) -> Run<Vec<Expression>> {
        let mut values = vec![self.expression()?];
        while self.eat(",") {
            values.push(self.expression()?);
        }
        Ok(values)
    }

    fn expression(&mut self) -> Run<Expression> {
        match (self.binary(0)?, ["=", "+=", "-="].into_iter().find(|operator| self.eat(operator))) {
            (value, None) => Ok(value),
            (Expression::Variable(name), Some("=")) => assign(name, self.expression()?),
            (Expression::Variable(name), Some(operator)) => step(name, &operator[..1], self.expression()?),
            _ => Err(unsupported()),
        }
    }

    fn binary(&mut self, level: usize) -> Run<Expression> {
        let Some(operators) = LEVELS.get(level) else { return self.primary() };
        let mut left = self.binary(level + 1)?;
        loop {
            let starts_value = self.sees("$")
                || self.sees("(")
                || self.tokens.last().is_some_and(|token| !matches!(token, Token::Symbol(_)));
            let Some(operator) = operators
                .iter()
                .find(|operator| if operator.is_empty() { starts_value } else { self.eat(operator) })
            else {
                return Ok(left);
            };
            if self.printing && *operator == ">" {
                return Err(unsupported());
            }
            left = Expression::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
    }

    fn primary(&mut self) -> Run<Expression> {
        Ok(match self.tokens.pop().ok_or_else(unsupported)? {
            Token::Number(number) => Expression::Number(number),
            Token::Text(text) => Expression::Text(text),
            Token::Regex(source) => {
                Expression::Regex(Box::new(Pattern::new(&source, Syntax::Extended, false)?))
            }
            Token::Symbol("$") => Expression::Field(Box::new(self.primary()?)),
            Token::Symbol("!") => Expression::Not(Box::new(self.primary()?)),
            Token::Symbol("-") => {
                Expression::Binary("-", Box::new([Expression::Number(0.0), self.primary()?]))
            }
            Token::Symbol("(") => {
                let printing = std::mem::take(&mut self.printing);
                let inner = self.expression()?;
                self.printing = printing;
                self.expect(")")?;
                inner
            }
            Token::Name(name) if !KEYWORDS.split(' ').any(|keyword| keyword == name) => self.named(name)?,
            _ => return Err(unsupported()),
        })
    }

    fn named(&mut self, name: String) -> Run<Expression> {
        if let Some(function) = FUNCTIONS.into_iter().find(|function| *function == name) {
            let mut arguments = Vec::new();
            if self.eat("(") && !self.eat(")") {
                arguments = self.list()?;
                self.expect(")")?;
            }
            return Ok(Expression::Call(function, arguments));
        }
        match ["++", "--"].into_iter().find(|operator| self.eat(operator)) {
            // The value of `n++` is the one from before.
            Some(operator) => {
                let (forth, back) = if operator == "++" { ("+", "-") } else { ("-", "+") };
                Ok(Expression::Binary(
                    back,
                    Box::new([step(name, forth, Expression::Number(1.0))?, Expression::Number(1.0)]),
                ))
            }
            None if self.sees("(") => Err(unsupported()),
            None => Ok(Expression::Variable(name)),
        }
    }
}

fn assign(name: String, value: Expression) -> Run<Expression> {
    if name == "NF" { Err(unsupported()) } else { Ok(Expression::Assign(name, Box::new(value))) }
}

fn step(name: String, operator: &'static str, amount: Expression) -> Run<Expression> {
    assign(name.clone(), Expression::Binary(operator, Box::new([Expression::Variable(name), amount])))
}
