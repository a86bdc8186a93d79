//! What a job's own token may do.

use crate::source::syntax::Member;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    None,
    Read,
    Write,
}

/// A `permissions` key. Without one the repository's settings decide, and never give `id-token`.
#[derive(Clone, Debug)]
pub struct Permissions {
    pub line: u32,
    /// It is a workflow's, and several jobs take it.
    pub is_shared: bool,
    /// For a scope that is not listed.
    default: Access,
    listed: Vec<(String, Access, u32)>,
}

impl Access {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name {
            "none" => Some(Self::None),
            "read" | "read-all" => Some(Self::Read),
            "write" | "write-all" => Some(Self::Write),
            _ => None,
        }
    }
}

impl Permissions {
    pub(super) fn read(member: &Member) -> Self {
        let access = |member: &Member| member.value.as_str().and_then(Access::named).unwrap_or(Access::None);
        let listed = member.value.members().iter().map(|scope| (scope.key.clone(), access(scope), scope.line));
        Self { line: member.line, is_shared: false, default: access(member), listed: listed.collect() }
    }

    /// With the line that decides it.
    pub fn access(&self, scope: &str) -> (Access, u32) {
        let listed = self.listed.iter().rfind(|(name, ..)| name == scope);
        listed.map_or((self.default, self.line), |(_, access, line)| (*access, *line))
    }

    /// The first scope in which it asks for more than a caller with `granted` can pass on.
    pub(super) fn excess(&self, granted: Option<&Self>) -> Option<&str> {
        let exceeds = |(scope, access, _): &&(String, Access, u32)| match granted {
            Some(granted) => *access > granted.access(scope).0,
            None => scope == "id-token" && *access == Access::Write,
        };
        self.listed.iter().find(exceeds).map(|(scope, ..)| &**scope)
    }
}
