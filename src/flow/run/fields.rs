//! Word splitting: the words that one shell argument becomes.

use crate::flow::machine::Machine;
use crate::flow::step::Expr;
use crate::flow::value::{Shape, Value};

const MAX_EXPANDED: usize = 8;

#[derive(Default)]
struct Words {
    done: Vec<Value>,
    open: Vec<Value>,
    line: u32,
}

impl Words {
    fn close(&mut self) {
        if !self.open.is_empty() {
            self.done.push(Value::concat(std::mem::take(&mut self.open)).at(self.line));
        }
    }

    /// An array's items keep the lines that they were written on.
    fn push_items(&mut self, items: &[Value], splits: bool) {
        for (index, item) in items.iter().enumerate() {
            if index > 0 || item.is_spread() {
                self.close();
            }
            match item {
                _ if item.is_spread() || (!splits && self.open.is_empty() && index + 1 < items.len()) => {
                    self.done.push(item.clone())
                }
                _ if splits => self.push_split(item),
                _ => self.open.push(item.clone()),
            }
        }
    }

    fn push_split(&mut self, value: &Value) {
        for piece in value.pieces() {
            match &piece.shape {
                _ if let Some(text) = piece.as_text() => {
                    for (index, word) in text.split([' ', '\t', '\n']).enumerate() {
                        if index > 0 {
                            self.close();
                        }
                        self.open.extend((!word.is_empty()).then(|| Value::text(word).tainted(&value.origin)));
                    }
                }
                Shape::List(items) => self.push_items(items, true),
                // What a person may set from outside is taken to be one word, and no flag.
                Shape::Outside(_) => self.open.push(piece.clone()),
                Shape::OneOf(_) | Shape::Presumed(_) => {
                    let words = piece.each(&mut |choice| split(choice, self.line));
                    let is_one = |list: &Value| matches!(&list.shape, Shape::List(items) if items.len() == 1 && !items[0].is_spread());
                    let settled = words.settled();
                    if settled.alternatives().iter().all(is_one) && !piece.is_phrase() {
                        self.open.push(piece.clone());
                    } else {
                        self.close();
                        self.done.extend(settled.items().into_iter().map(|item| item.tainted(&piece.origin.decided())));
                    }
                }
                _ => self.open.push(Shape::Spread(piece.clone().into()).into()),
            }
        }
    }
}

fn split(value: &Value, line: u32) -> Value {
    let mut words = Words { line, ..Words::default() };
    words.push_split(value);
    words.close();
    Value::list(finished(words.done))
}

/// An unknown word that stands alone may be any number of words. Joined to other text it is taken for part of one.
fn finished(words: Vec<Value>) -> Vec<Value> {
    let unspread =
        |piece: &Value| if let Shape::Spread(inner) = &piece.shape { Value::clone(inner) } else { piece.clone() };
    let word = |word: Value| match &word.shape {
        Shape::Concat(pieces) => Value::concat(pieces.iter().map(unspread)).at(word.line),
        _ => word,
    };
    words.into_iter().map(word).collect()
}

impl Machine<'_> {
    pub(super) fn fields(&mut self, parts: &[(Expr, bool)]) -> Vec<Value> {
        let line = self.line;
        let values = Vec::from_iter(parts.iter().map(|(part, splits)| {
            let value = self.evaluate(part);
            // Each word that it is split into takes a hundred bytes or so.
            let is_affordable = self.spend(if *splits { 16 * value.size() } else { value.size() / 4 });
            let value = if is_affordable { value } else { Value::unknown(line) };
            (value, *splits, matches!(part, Expr::Spread(_)))
        }));
        let words_of = |values: &[(Value, bool, bool)]| {
            let mut words = Words { line, ..Words::default() };
            for (value, splits, is_array) in values {
                match (is_array, splits) {
                    (true, _) => words.push_items(&value.items(), *splits),
                    (false, true) => words.push_split(value),
                    (false, false) => words.open.push(value.clone()),
                }
            }
            // A lone array's last item keeps its line too.
            if let ([(_, false, true)], [last]) = (values, &words.open[..]) {
                words.line = last.line;
            }
            words.close();
            finished(words.done)
        };
        // `--flag=$A`, where the alternatives of `A` have different numbers of words.
        let undecided = values.iter().position(|(value, splits, _)| *splits && matches!(value.shape, Shape::OneOf(_)));
        match undecided.filter(|_| values.len() > 1).and_then(|at| Some((at, values[at].0.expanded(MAX_EXPANDED)?))) {
            None => words_of(&values),
            Some((at, choices)) => {
                let with = |choice: Value| {
                    let mut values = values.clone();
                    values[at].0 = choice;
                    Value::list(words_of(&values))
                };
                Value::join_all(choices.into_iter().map(with)).unwrap_or_default().items()
            }
        }
    }
}
