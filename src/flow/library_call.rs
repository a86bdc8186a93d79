//! A call of something that the script does not define.

use super::value::{Map, Value};

#[derive(Clone, Copy)]
pub struct LibraryCall<'a> {
    /// Dotted, with imports resolved, as in `subprocess.run`. Of a method, its name alone.
    pub name: &'a str,
    pub receiver: Option<&'a Value>,
    pub arguments: &'a [Value],
    pub keywords: &'a Map,
    /// Nothing takes its result.
    pub is_discarded: bool,
}

impl LibraryCall<'_> {
    pub fn argument(&self, index: usize) -> Value {
        self.arguments.get(index).cloned().unwrap_or_default()
    }

    /// The first part of its name.
    pub fn module(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }

    /// What its function is a member of: `stdout` in `sys.stdout.write`.
    pub fn owner(&self) -> &str {
        self.name.rsplit('.').nth(1).unwrap_or_default()
    }

    /// Whether any part of its name is one of these.
    pub fn is_under(&self, names: &[&str]) -> bool {
        self.name.split(['.', '/']).any(|part| names.contains(&part))
    }

    /// The last part of its name.
    pub fn function(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }
}
