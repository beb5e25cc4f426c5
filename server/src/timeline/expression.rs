//! The arithmetic that can drive the instances of a replicator.
//!
//! Invariant: the limits on a formula bound both its stack and its cost.

use super::view::{Checked, Fault};
use crate::error::quoted;

const MOST_CHARS: usize = 512;
const MOST_TOKENS: usize = 128;
const MOST_NODES: usize = 64;
const MOST_DEPTH: usize = 24;
/// A larger formula can be stored, and always yields its fallback.
const MOST_EVALUATED_NODES: usize = 48;

#[derive(Debug)]
pub struct Formula {
    root: Node,
    nodes: usize,
}

#[derive(Debug)]
enum Node {
    Number(f64),
    Time,
    Index,
    Count,
    Random(u32),
    Unary(fn(f64) -> f64, Box<Node>),
    Binary(u8, Box<[Node; 2]>),
}

/// What the names in a formula stand for.
#[derive(Clone, Copy)]
pub struct Variables {
    pub time: f64,
    pub index: u32,
    pub count: u32,
}

/// The 32-bit hash behind everything random in a timeline.
pub fn mix(mut value: u32) -> u32 {
    value = (value ^ value >> 16).wrapping_mul(0x7feb_352d);
    value = (value ^ value >> 15).wrapping_mul(0x846c_a68b);
    value ^ value >> 16
}

fn invalid(problem: impl std::fmt::Display) -> Fault {
    let allowed = "numbers, time, index, count, + - * / %, sin(), cos() and random(seed, index)";
    Fault::new(
        "INVALID_EXPRESSION",
        format!("{problem} (allowed: {allowed})"),
    )
}

impl Formula {
    pub fn parse(source: &str) -> Checked<Self> {
        if source.len() > MOST_CHARS {
            return Err(invalid(format!(
                "it is longer than {MOST_CHARS} characters"
            )));
        }
        let tokens = tokens(source);
        if tokens.len() > MOST_TOKENS {
            return Err(invalid(format!("it has more than {MOST_TOKENS} tokens")));
        }
        let mut parser = Parser(&tokens);
        let root = parser.sum()?;
        parser.expect("")?;
        let (nodes, depth) = root.measure();
        if nodes > MOST_NODES || depth > MOST_DEPTH {
            let limits = format!("{MOST_NODES} terms or {MOST_DEPTH} levels");
            return Err(invalid(format!("it has more than {limits}")));
        }
        Ok(Self { root, nodes })
    }

    /// `None` if any step is not finite.
    pub fn value(&self, variables: Variables) -> Option<f64> {
        (self.nodes <= MOST_EVALUATED_NODES).then(|| self.root.value(variables))?
    }
}

impl Node {
    /// Its nodes and its depth.
    fn measure(&self) -> (usize, usize) {
        let children = match self {
            Self::Unary(_, operand) => std::slice::from_ref(&**operand),
            Self::Binary(_, operands) => &operands[..],
            _ => &[],
        };
        let sizes = children.iter().map(Self::measure);
        sizes.fold((1, 1), |all, child| {
            (all.0 + child.0, all.1.max(child.1 + 1))
        })
    }

    fn value(&self, variables: Variables) -> Option<f64> {
        let value = match self {
            Self::Number(value) => *value,
            Self::Time => variables.time,
            Self::Index => variables.index.into(),
            Self::Count => variables.count.into(),
            Self::Random(seed) => {
                let spread = (variables.index + 1).wrapping_mul(0x9e37_79b9);
                f64::from(mix(seed ^ spread)) / 2_f64.powi(32)
            }
            Self::Unary(function, operand) => function(operand.value(variables)?),
            Self::Binary(operator, operands) => {
                let (a, b) = (operands[0].value(variables)?, operands[1].value(variables)?);
                match operator {
                    b'+' => a + b,
                    b'-' => a - b,
                    b'*' => a * b,
                    b'/' => a / b,
                    _ => a % b,
                }
            }
        };
        value.is_finite().then_some(value)
    }
}

fn tokens(source: &str) -> Vec<&str> {
    let mut rest = source.trim_start();
    let mut tokens = Vec::new();
    while let Some(first) = rest.chars().next() {
        let in_word = |c: char| c.is_ascii_alphanumeric() || c == '.' || c == '_';
        let is_number = first.is_ascii_digit() || first == '.';
        let continues = |&(at, c): &(usize, char)| {
            in_word(c) || is_number && "+-".contains(c) && rest[..at].ends_with(['e', 'E'])
        };
        let len = rest.char_indices().take_while(continues).count();
        let (token, tail) = rest.split_at(len.max(first.len_utf8()));
        tokens.push(token);
        rest = tail.trim_start();
    }
    tokens
}

fn literal(token: &str) -> Option<f64> {
    let is_number = token.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    (token.parse().ok()).filter(|value: &f64| is_number && value.is_finite())
}

/// The tokens that are left.
struct Parser<'a>(&'a [&'a str]);

impl<'a> Parser<'a> {
    /// Empty at the end.
    fn next(&mut self) -> &'a str {
        self.0.split_off_first().map_or("", |token| token)
    }

    fn expect(&mut self, expected: &str) -> Checked {
        match self.next() {
            token if token == expected => Ok(()),
            "" => Err(invalid(format!("it ends where \"{expected}\" belongs"))),
            token => Err(invalid(format!("unexpected {}", quoted(token)))),
        }
    }

    fn chain(
        &mut self,
        operators: &[&str],
        operand: fn(&mut Self) -> Checked<Node>,
    ) -> Checked<Node> {
        let mut left = operand(self)?;
        while self.0.first().is_some_and(|next| operators.contains(next)) {
            let operator = self.next().as_bytes()[0];
            left = Node::Binary(operator, Box::new([left, operand(self)?]));
        }
        Ok(left)
    }

    fn sum(&mut self) -> Checked<Node> {
        self.chain(&["+", "-"], |parser| {
            parser.chain(&["*", "/", "%"], Self::unary)
        })
    }

    fn enclosed(&mut self) -> Checked<Node> {
        let inner = self.sum()?;
        self.expect(")").map(|()| inner)
    }

    fn unary(&mut self) -> Checked<Node> {
        Ok(match self.next() {
            "+" => Node::Unary(|value| value, self.unary()?.into()),
            "-" => Node::Unary(|value| -value, self.unary()?.into()),
            "(" => self.enclosed()?,
            "time" => Node::Time,
            "index" => Node::Index,
            "count" => Node::Count,
            name @ ("sin" | "cos") => {
                self.expect("(")?;
                let function = if name == "sin" { f64::sin } else { f64::cos };
                Node::Unary(function, self.enclosed()?.into())
            }
            "random" => {
                self.expect("(")?;
                let seed = literal(self.next()).filter(|seed| f64::from(*seed as u32) == *seed);
                let seed = seed.ok_or_else(|| invalid("a seed is an integer below 2^32"))?;
                [",", "index", ")"]
                    .iter()
                    .try_for_each(|token| self.expect(token))?;
                Node::Random(seed as u32)
            }
            "" => return Err(invalid("it ends where a value belongs")),
            token => {
                let refusal = || invalid(format!("unexpected {}", quoted(token)));
                Node::Number(literal(token).ok_or_else(refusal)?)
            }
        })
    }
}
