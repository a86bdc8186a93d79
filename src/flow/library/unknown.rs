//! A call of something that is not known: what it may read, call, send or change.

use super::spawn;
use crate::flow::library_call::LibraryCall;
use crate::flow::machine::{Machine, Use};
use crate::flow::origin::{Label, Origin};
use crate::flow::run::any_item;
use crate::flow::step::SCRIPT;
use crate::flow::value::{Map, Shape, Value};
use crate::source::{Found, path};

impl Machine<'_> {
    pub(in crate::flow) fn call_unknown(&mut self, call: &LibraryCall) -> Value {
        let watcher = self.watcher;
        if let Some(result) =
            call.receiver.and_then(|_| watcher.call(call, self)).or_else(|| self.start_given_command(call))
        {
            return result;
        }
        let given = Vec::from_iter(call.arguments.iter().chain(call.keywords.entries.iter().map(|(_, value)| value)));
        let mut result = self.derive(given.iter().copied().chain(call.receiver));
        result.origin = watcher.label(call.function(), result.origin);
        self.note(&result.origin, Use::Read);
        let items = call.receiver.map(|receiver| self.iterated(receiver)).unwrap_or_default();
        let argument = Value::join_all(items.iter().map(any_item)).unwrap_or(result.clone());
        for value in &given {
            let returned = self.call_back(value, &argument);
            result = result.tainted(&returned.map(|returned| self.state.load(&returned).origin).unwrap_or_default());
        }
        if spawn::only_looks(call) {
            return result;
        }
        self.blind_spots += 1;
        // It may send what it is given anywhere, as a program may.
        let handed = self.derive(given.iter().copied()).origin;
        if handed.outputs().next().is_some() {
            watcher.observe(&[Value::text(call.name)], handed.clone(), self);
        }
        // A function from another file, called for its effect, may have that effect on what it is given.
        if call.is_discarded && call.receiver.is_none() {
            if self.sightings > 0 && !self.assumes_success && self.is_in_own_module(call) {
                self.may_exit(&handed);
            }
            given.into_iter().for_each(|object| self.spoil(object));
        }
        result
    }

    /// A function of the repository's own, in another file, may be a gate on any output that it can get at.
    fn may_exit(&mut self, handed: &Origin) {
        let files = self.state.disk.written_files().map(|(_, contents)| contents.clone());
        let around = self.state.exported().map(|(_, value)| value).chain(files);
        let decided = around.fold(handed.union(&self.state.control), |all, value| all.union(&value.origin)).decided();
        if decided.is_watched() {
            let status = Value::unknown(self.line).tainted(&decided.with(Label::Unseen));
            self.maybe(|machine| machine.exit(status));
        }
    }

    fn is_in_own_module(&mut self, call: &LibraryCall) -> bool {
        let (module, script) = (call.module(), self.state.get(SCRIPT));
        let is_beside = |ending: &&str| {
            let file = Value::text(path::join(path::parent(&script.sketch()), &format!("{module}{ending}")));
            matches!(self.look_up(&file), Some(Found::File { .. } | Found::Dir { .. }))
        };
        !call.name.is_empty() && (module.is_empty() || [".py", ""].iter().any(is_beside))
    }

    pub(super) fn spoil(&mut self, object: &Value) {
        let line = self.line;
        self.update(object, &mut |held| match &held.shape {
            Shape::List(items) => Value::list(items.iter().cloned().chain([Value::any_items(line)])),
            Shape::Map(map) => Value::map(Map { is_open: true, ..Map::clone(map) }),
            _ => held.clone(),
        });
    }
}
