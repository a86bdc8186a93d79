//! Where input comes from and output goes: a variable, a pipe or a file.

use crate::flow::machine::{Machine, Sink, Use, appended, write_to};
use crate::flow::state::State;
use crate::flow::step::{Block, Redirect, Step, Stream};
use crate::flow::value::Value;

#[derive(Clone)]
enum Destination {
    Stream(Stream),
    File(Value, bool),
    Nowhere,
}

fn destination(path: Value, appends: bool) -> Destination {
    match &*path.sketch() {
        "/dev/stdout" => Destination::Stream(Stream::Out),
        "/dev/stderr" | "/dev/tty" => Destination::Stream(Stream::Error),
        "/dev/null" | "" => Destination::Nowhere,
        _ => Destination::File(path, appends),
    }
}

impl Machine<'_> {
    /// Applies `finish` to each path that comes out of `body`, whether it ends it or leaves it.
    pub(in crate::flow) fn finishing(&mut self, body: impl FnOnce(&mut Self), finish: impl Fn(&mut State)) {
        let mark = self.pending.len();
        self.scoped(body);
        self.spend(10 * (self.pending.len() - mark));
        self.pending[mark..].iter_mut().for_each(|pending| finish(&mut pending.ending.state));
        finish(&mut self.state);
    }

    /// Gives what `body` prints.
    pub(in crate::flow) fn capture(&mut self, sink: Sink, body: impl FnOnce(&mut Self)) -> Value {
        let (outer, mut printed) = (std::mem::take(&mut self.state.stdout), Value::default());
        let run = |machine: &mut Self| {
            (machine.context.sink, machine.context.is_captured) = (sink, true);
            body(machine);
            printed = machine.state.stdout.clone();
        };
        self.finishing(run, |state| state.stdout = outer.clone());
        Value::concat([printed])
    }

    pub(super) fn redirect(&mut self, redirects: &[Redirect], body: &[Step]) {
        let (outer_input, mut input) = (self.state.stdin.clone(), None);
        let (mut out, mut error) = (Destination::Stream(Stream::Out), Destination::Stream(Stream::Error));
        for redirect in redirects {
            match redirect {
                Redirect::Input(text) => input = Some(self.evaluate(text)),
                Redirect::File { stream, path, appends } => {
                    let path = self.evaluate(path);
                    let path =
                        if path.as_text().as_deref() == Some("") { path } else { self.resolve(&path).at(self.line) };
                    *if *stream == Stream::Out { &mut out } else { &mut error } = destination(path, *appends);
                }
                Redirect::Merge(Stream::Out) => out = error.clone(),
                Redirect::Merge(Stream::Error) => {
                    error = if let Destination::File(path, _) = &out {
                        Destination::File(path.clone(), true)
                    } else {
                        out.clone()
                    }
                }
            }
        }
        let outer = (std::mem::take(&mut self.state.stdout), std::mem::take(&mut self.state.stderr));
        let run = |machine: &mut Self| {
            machine.state.stdin = input.or(outer_input.clone());
            machine.context.sink = match out {
                Destination::Stream(Stream::Out) => machine.context.sink,
                Destination::Stream(Stream::Error) => Sink::Terminal,
                Destination::File(..) => Sink::File,
                Destination::Nowhere => Sink::Discarded,
            };
            machine.block(body);
            if matches!(out, Destination::Stream(Stream::Error)) {
                machine.note(&machine.state.stdout.origin.clone(), Use::Shown);
            }
        };
        self.finishing(run, |state| {
            let written = [(&out, &mut state.stdout, &outer.0), (&error, &mut state.stderr, &outer.1)]
                .map(|(to, stream, outer)| (to, std::mem::replace(stream, outer.clone())));
            for (to, text) in written {
                match to {
                    Destination::File(path, appends) => write_to(state, path, text, *appends),
                    _ if text == Value::default() => {}
                    Destination::Stream(Stream::Out) => state.stdout = appended(&state.stdout, text),
                    Destination::Stream(Stream::Error) => state.stderr = appended(&state.stderr, text),
                    Destination::Nowhere => {}
                }
            }
            state.stdin = outer_input.clone();
        });
    }

    pub(super) fn pipe(&mut self, stages: &[Block]) {
        let (outer_input, mut statuses) = (self.state.stdin.clone(), Vec::new());
        for (index, stage) in stages.iter().enumerate() {
            let run = |machine: &mut Self| machine.subshell(|machine| machine.block(stage));
            if index + 1 == stages.len() {
                run(self);
            } else {
                self.state.stdin = Some(self.capture(Sink::Pipe, run).at(self.line));
            }
            statuses.push(self.state.status.clone());
        }
        self.state.stdin = outer_input;
        self.state.set("PIPESTATUS", Value::list(statuses.clone()));
        if self.state.options.pipes_fail {
            self.state.status =
                statuses.into_iter().reduce(|earlier, later| earlier.or_worse(&later)).unwrap_or_default();
        }
        self.check_status();
    }
}

impl Value {
    /// Of two exit statuses, the later if it is a failure, and otherwise this.
    pub fn or_worse(&self, later: &Self) -> Self {
        let is_failure = |status: &Self| status.decide(&mut |status| Some(status.as_number()? != 0));
        match (is_failure(self), is_failure(later)) {
            (_, Some(true)) | (Some(false), _) => later.clone(),
            (Some(true), _) | (_, Some(false)) => self.clone(),
            (None, None) => self.join(later),
        }
    }
}
