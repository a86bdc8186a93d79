//! The steps that every language is lowered to. Rows count from 0 in the text that was lowered.

use std::ops::Range;
use std::sync::Arc;

pub type Name = Arc<str>;
pub type Block = Vec<Step>;

/// The variables that stand for `$?`, and for the arguments of a script or a shell function.
pub const STATUS: &str = "?";
pub const ARGUMENTS: &str = "@";
/// The path of the script that was started, and of the file that is being read.
pub const SCRIPT: &str = "0";
pub const SOURCE: &str = "<source>";
/// The class of the exception that is on its way, if that is known.
pub const THROWN: &str = "<thrown>";

/// The two halves of `name#12`. A program's variable is named for the byte at which its scope starts, and a
/// global one for none. `None` for a shell's.
pub fn split_scope(variable: &str) -> Option<(&str, &str)> {
    variable.split_once('#')
}

#[derive(Debug)]
pub struct Step {
    pub row: u32,
    pub action: Action,
}

#[derive(Debug)]
pub enum Action {
    Set(Target, Expr),
    Mark(Name, Mark),
    Evaluate(Expr),
    /// Ends as a command would: with success if the test holds.
    Test(Expr),
    /// A builtin, a shell function or a program. `offset` tells two on one row apart.
    Run {
        words: Vec<Expr>,
        variables: Vec<(Name, Expr)>,
        offset: usize,
    },
    /// Reads other files in this process.
    Include(Expr),
    Redirect(Vec<Redirect>, Block),
    Pipe(Vec<Block>),
    Subshell(Block),
    /// The first arm whose test holds, or else the last block.
    Branch(Vec<(Expr, Block)>, Block),
    Each(Target, Expr, Block),
    While(Expr, Block),
    Try {
        body: Block,
        catch: Option<Block>,
        finally: Block,
    },
    Leave(Leave, Expr),
    Task(Arc<Task>),
    /// Syntax that was not understood. What could be made out in it may or may not happen.
    Unknown(Block),
}

#[derive(Debug)]
pub enum Target {
    Variable(Name),
    /// An entry of an array that a variable holds by value, as in shell.
    Element(Name, Expr),
    /// An entry of an object that may be shared.
    Member(Expr, Expr),
    /// Each target takes the entry of that key, or else its default.
    Pattern(Vec<(Expr, Target, Option<Expr>)>),
    ShellFunction(Name),
}

#[derive(Clone, Copy, Debug)]
pub enum Mark {
    Exported(bool),
    Fixed(bool),
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leave {
    Break,
    Continue,
    Return,
    Throw,
    Exit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Out,
    Error,
}

#[derive(Debug)]
pub enum Redirect {
    Input(Expr),
    File {
        stream: Stream,
        path: Expr,
        appends: bool,
    },
    /// This stream goes where the other does.
    Merge(Stream),
}

#[derive(Debug)]
pub enum Constant {
    Nothing,
    Bool(bool),
    Number(i64),
    Text(Arc<str>),
    /// The process's own variables, as one object.
    Environment,
}

#[derive(Debug)]
pub enum Expr {
    Constant(Constant),
    /// A constant that is reported at its own row.
    Literal(Constant, u32),
    Variable(Name),
    /// A value that was put into code before it was parsed.
    Hole(usize),
    /// Any number of items, inside a list of words, items or arguments.
    Spread(Box<Expr>),
    /// The words of one shell argument. A part with `true` is split at white space.
    Fields(Vec<(Expr, bool)>),
    /// An entry with no key is another map, spread into this one.
    Map(Vec<(Option<Expr>, Expr)>),
    /// Puts a list or a map on the heap. The number is its offset.
    Allocate(Box<Expr>, usize),
    Apply(Op, Vec<Expr>),
    And(Box<Expr>, Box<Expr>),
    /// The second, if the first is missing in this sense.
    Or(Box<Expr>, Box<Expr>, Missing),
    Not(Box<Expr>),
    Choose(Box<[Expr; 3]>),
    Function(Arc<Function>),
    Call(Box<CallSite>),
    /// What a block prints, as with `$(...)`.
    Printed(Block),
    Succeeds(Block),
    /// The value of an expression after some steps.
    After(Block, Box<Expr>),
    /// Where this part of a command is written, if that is not the command's first row.
    At(u32, Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Missing {
    Unset,
    Empty,
    False,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Concat,
    List,
    Member,
    /// A shell array's items, or its keys. A scalar is an array of one.
    Items,
    Keys,
    Length,
    Add,
    /// Python's `+=`, which changes a list in place.
    Grow,
    Subtract,
    /// Of paths, in Python.
    Divide,
    Union,
    Equal,
    /// The same number, whatever the spelling.
    EqualNumber,
    Less,
    Contains,
    MatchesGlob,
    MatchesRegex,
    /// Text that stands for itself in a glob.
    EscapeGlob,
    IsEmpty,
    IsUnset,
    Exists,
    HasContents,
    Contents,
    /// The files that some patterns match, with a space between them.
    Glob,
    /// `${a#b}` and its three like it.
    Trim {
        from_end: bool,
        longest: bool,
    },
    /// An unknown value, made from its operands.
    Derive,
    /// The same, and much like the first of them.
    Resemble,
    /// Python's `%` on text.
    Format,
    /// Make's `patsubst`: a pattern, what it becomes, and the words.
    Substitute,
    /// Expands the references in a Make variable.
    Expand,
    /// Make's `+=`, which expands at once only if the variable was expanded.
    Extend,
}

#[derive(Debug)]
pub struct CallSite {
    pub callee: Expr,
    /// The name of a method, if `callee` is its object.
    pub method: Option<Name>,
    pub arguments: Vec<Expr>,
    pub keywords: Vec<(Option<Expr>, Expr)>,
    pub row: u32,
    pub offset: usize,
    /// It is a statement, whose result nothing takes.
    pub is_discarded: bool,
}

#[derive(Debug, Default)]
pub struct Function {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    /// The variable for `self` or `this`.
    pub receiver: Option<Name>,
    /// It is called by reading it, as a `@property` is.
    pub is_getter: bool,
    pub body: Block,
    pub bytes: Range<usize>,
}

#[derive(Debug)]
pub struct Parameter {
    pub keyword: Name,
    pub target: Target,
    pub default: Option<Expr>,
    pub takes: Takes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Takes {
    One,
    Rest,
    Keywords,
}

/// A rule of Make, a recipe of just or a script of a package.
#[derive(Debug)]
pub struct Task {
    /// Each is text with a space between names.
    pub names: Expr,
    pub needs: Expr,
    /// Runs before the tasks that it needs, which inherit what it sets.
    pub setup: Block,
    pub body: Block,
}

#[derive(Debug, Default)]
pub struct Program {
    pub steps: Block,
    /// Each row at which the parser gave up, with the bytes that it could not read, or `None` for all that follow.
    pub errors: Vec<(u32, Option<Range<usize>>)>,
    /// What parsing it took.
    pub work: usize,
}

impl Expr {
    pub fn text(text: &str) -> Self {
        Self::Constant(Constant::Text(text.into()))
    }

    pub fn number(number: i64) -> Self {
        Self::Constant(Constant::Number(number))
    }

    pub fn nothing() -> Self {
        Self::Constant(Constant::Nothing)
    }

    pub fn unknown() -> Self {
        Self::Apply(Op::Derive, Vec::new())
    }

    pub fn variable(name: &str) -> Self {
        Self::Variable(name.into())
    }

    pub fn spread(self) -> Self {
        Self::Spread(self.into())
    }

    pub fn negated(self) -> Self {
        Self::Not(self.into())
    }

    pub fn and(self, other: Self) -> Self {
        Self::And(self.into(), other.into())
    }

    pub fn or(self, other: Self, missing: Missing) -> Self {
        Self::Or(self.into(), other.into(), missing)
    }

    pub fn choose(self, then: Self, otherwise: Self) -> Self {
        Self::Choose([self, then, otherwise].into())
    }

    pub fn member(self, key: Self) -> Self {
        Op::Member.of([self, key])
    }
}

impl Op {
    pub fn of(self, operands: impl IntoIterator<Item = Expr>) -> Expr {
        Expr::Apply(self, operands.into_iter().collect())
    }
}

impl Action {
    pub fn set(name: &str, value: Expr) -> Self {
        Self::Set(Target::Variable(name.into()), value)
    }

    /// A command of these words, and then `rest`.
    pub fn run(words: &[&str], rest: impl IntoIterator<Item = Expr>, offset: usize) -> Self {
        Self::Run {
            words: words.iter().map(|word| Expr::text(word)).chain(rest).collect(),
            variables: Vec::new(),
            offset,
        }
    }

    pub fn at(self, row: u32) -> Step {
        Step { row, action: self }
    }
}
