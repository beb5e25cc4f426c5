//! Finds the end of one JSON object, or the first byte that JSON cannot accept.
//!
//! Invariant: it can stop after any byte and go on later, and it reads each byte once. It
//! builds no values; it only notes where the object's own members are.

use std::ops::Range;

/// Room for a scene's deepest content inside a record, and still within what `Json` reads.
const MAX_DEPTH: u32 = 126;

/// Far more than any record has; of further members only the syntax is checked.
const MAX_MEMBERS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scan {
    Unfinished,
    Closed,
    /// The next byte is wrong; this is what should have come.
    Broken(&'static str),
    TooDeep,
}

/// Where a member of the outermost object is. The key has its quotes.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub key: Range<usize>,
    pub value: Range<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Scanner {
    /// Bytes accepted so far.
    pub len: usize,
    pub newlines: u64,
    pub spans: Vec<Span>,
    state: State,
    depth: u32,
    /// A bit for each open container, the innermost lowest: set for an object.
    objects: u128,
    in_key: bool,
    key: Range<usize>,
    value_start: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Value,
    ValueOrClose,
    Key,
    KeyOrClose,
    Colon,
    CommaOrClose,
    String,
    Escape,
    /// This many digits of a `\u` escape are left.
    Hex(u8),
    /// `true`, `false` or `null`, from this index of [`WORDS`].
    Word(u8),
    Number(Number),
}

const WORDS: &[u8] = b"true false null ";

/// What a number has had last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Number {
    Minus,
    Zero,
    Integer,
    Point,
    Fraction,
    E,
    ExponentSign,
    Exponent,
}

impl Number {
    fn then(self, byte: u8) -> Option<Self> {
        use Number::*;
        Some(match (self, byte) {
            (Minus, b'0') => Zero,
            (Minus | Integer, b'0'..=b'9') => Integer,
            (Zero | Integer, b'.') => Point,
            (Point | Fraction, b'0'..=b'9') => Fraction,
            (Zero | Integer | Fraction, b'e' | b'E') => E,
            (E, b'+' | b'-') => ExponentSign,
            (E | ExponentSign | Exponent, b'0'..=b'9') => Exponent,
            _ => return None,
        })
    }

    fn is_whole(self) -> bool {
        use Number::*;
        matches!(self, Zero | Integer | Fraction | Exponent)
    }
}

impl Scanner {
    pub fn reset(&mut self) {
        self.spans.clear();
        (self.len, self.newlines, self.depth) = (0, 0, 0);
        self.state = State::Value;
    }

    /// Goes on through `text`, which starts at the opening brace on every call.
    pub fn scan(&mut self, text: &[u8]) -> Scan {
        let (mut at, mut state) = (self.len, self.state);
        let outcome = loop {
            if state == State::String {
                (at, state) = self.strings(text, at);
            }
            let Some(&byte) = text.get(at) else {
                break Scan::Unfinished;
            };
            state = match (state, byte) {
                (State::String, b'\\') => State::Escape,
                (State::String, _) => {
                    break Scan::Broken(r"a closing quote (in a string, write \n and \t)");
                }
                (State::Escape, b'u') => State::Hex(4),
                (State::Escape, b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => {
                    State::String
                }
                (State::Escape, _) => break Scan::Broken(r"an escape (write a backslash as \\)"),
                (State::Hex(_), _) if !byte.is_ascii_hexdigit() => {
                    break Scan::Broken(r"four hex digits after \u");
                }
                (State::Hex(1), _) => State::String,
                (State::Hex(left), _) => State::Hex(left - 1),
                (State::Word(index), _) => match &WORDS[index.into()..] {
                    [letter, ..] if *letter != byte => break Scan::Broken("true, false or null"),
                    [_, b' ', ..] => self.end_value(at + 1),
                    _ => State::Word(index + 1),
                },
                (State::Number(number), _) => match number.then(byte) {
                    Some(number) => State::Number(number),
                    None if number.is_whole() => {
                        state = self.end_value(at);
                        continue;
                    }
                    None => break Scan::Broken("a digit"),
                },

                (_, b' ' | b'\t' | b'\r' | b'\n') => {
                    self.newlines += u64::from(byte == b'\n');
                    state
                }
                (State::Key | State::KeyOrClose, b'"') => {
                    self.begin_key(at);
                    State::String
                }
                (State::Colon, b':') => State::Value,
                (State::CommaOrClose, b',') if self.in_object() => State::Key,
                (State::CommaOrClose, b',') => State::Value,
                (State::CommaOrClose | State::KeyOrClose | State::ValueOrClose, b'}' | b']')
                    if self.in_object() == (byte == b'}') =>
                {
                    self.depth -= 1;
                    self.objects >>= 1;
                    if self.depth == 0 {
                        at += 1;
                        break Scan::Closed;
                    }
                    self.end_value(at + 1)
                }
                (State::Value | State::ValueOrClose, _) => match self.begin_value(byte, at) {
                    Ok(state) => state,
                    Err(outcome) => break outcome,
                },
                (State::Key, _) => break Scan::Broken("a key in double quotes after the comma"),
                (State::KeyOrClose, _) => break Scan::Broken("a key in double quotes"),
                (State::Colon, _) => break Scan::Broken("a colon"),
                (State::CommaOrClose, _) if self.in_object() => {
                    break Scan::Broken("a comma or a closing brace");
                }
                (State::CommaOrClose, _) => break Scan::Broken("a comma or a closing bracket"),
            };
            at += 1;
        };
        (self.len, self.state) = (at, state);
        outcome
    }

    /// Goes from inside a string to its end, and on through the strings that follow it with
    /// only a colon or a comma between. That is most of a record.
    #[inline]
    fn strings(&mut self, text: &[u8], mut at: usize) -> (usize, State) {
        loop {
            at += plain_len(&text[at..]);
            let [b'"', rest @ ..] = &text[at..] else {
                return (at, State::String);
            };
            at += 1;
            if self.in_key {
                if self.depth == 1 {
                    (self.key.end, self.value_start) = (at, at + 1);
                }
                match rest {
                    [b':', b'"', ..] => self.in_key = false,
                    [b':', ..] => return (at + 1, State::Value),
                    _ => return (at, State::Colon),
                }
            } else {
                let state = self.end_value(at);
                match rest {
                    [b',', b'"', ..] if self.in_object() => self.begin_key(at + 1),
                    _ => return (at, state),
                }
            }
            at += 2;
        }
    }

    fn begin_key(&mut self, at: usize) {
        if self.depth == 1 {
            self.key.start = at;
        }
        self.in_key = true;
    }

    fn in_object(&self) -> bool {
        self.objects & 1 == 1
    }

    fn begin_value(&mut self, byte: u8, at: usize) -> Result<State, Scan> {
        if self.depth == 1 {
            self.value_start = at;
        }
        Ok(match byte {
            b'"' => {
                self.in_key = false;
                State::String
            }
            b'{' | b'[' if self.depth == MAX_DEPTH => return Err(Scan::TooDeep),
            b'{' | b'[' => {
                self.depth += 1;
                self.objects = self.objects << 1 | u128::from(byte == b'{');
                match byte {
                    b'{' => State::KeyOrClose,
                    _ => State::ValueOrClose,
                }
            }
            b'-' => State::Number(Number::Minus),
            b'0' => State::Number(Number::Zero),
            b'1'..=b'9' => State::Number(Number::Integer),
            b't' => State::Word(1),
            b'f' => State::Word(6),
            b'n' => State::Word(12),
            _ => return Err(Scan::Broken("a value")),
        })
    }

    fn end_value(&mut self, end: usize) -> State {
        if self.depth == 1 && self.spans.len() < MAX_MEMBERS {
            let (key, value) = (self.key.clone(), self.value_start..end);
            self.spans.push(Span { key, value });
        }
        State::CommaOrClose
    }
}

/// How many bytes come before a quote, a backslash or a control character.
#[inline]
fn plain_len(text: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // Sets the top bit of the first byte of `word` that is below `bound`, and of none before it.
    let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word;
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);

    let (words, tail) = text.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let found = (below(word, 0x20) | equal(word, b'"') | equal(word, b'\\')) & (ONES << 7);
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    let plain = |byte: &&u8| !matches!(byte, 0..0x20 | b'"' | b'\\');
    words.len() * 8 + tail.iter().take_while(plain).count()
}
