//! The command line: a thin door onto the pipeline.

mod args;
mod choices;
mod editing;
mod explain;
mod explain_review;
mod local;
mod organisation;
mod surveys;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::base::rule::Level;
use crate::claude::guard::Options;
use crate::commands::bot;
use crate::commands::verify::{self, Verification};
use crate::report::{self, Report, escape};
use args::{Cli, Command, Format, ServeTask, VerifyFormat};

pub fn run() -> ExitCode {
    let command = Cli::parse().command;
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .finish()
        .with(Targets::new().with_target("forkfence", tracing::Level::INFO).with_default(tracing::Level::WARN))
        .init();
    // A bug must not pass for a verdict, and a panic's own status would be neither 1 nor 2.
    match std::panic::catch_unwind(|| dispatch(command)) {
        Ok(Ok(true)) => ExitCode::SUCCESS,
        Ok(Ok(false)) => ExitCode::from(1),
        Ok(Err(error)) => {
            eprintln!("forkfence: {}", escape::error(&error));
            ExitCode::from(2)
        }
        Err(_) => ExitCode::from(2),
    }
}

/// Whether the command passed.
fn dispatch(command: Command) -> Result<bool> {
    match command {
        Command::Check { base, head, format, assumptions } => {
            show(local::check(base.as_deref(), head.as_deref(), &assumptions)?, format, true)
        }
        Command::Audit { dir, verbose, format, assumptions } => {
            show(local::audit(&dir, &assumptions)?, format, verbose)
        }
        Command::Verify { file, format } => verify(&file, format),
        Command::Explain { topic, format } => print(&explain::explain(topic.as_deref(), format)?).map(|()| true),
        Command::Init(init) => editing::init(&init).map(|()| true),
        Command::Fix { dir, dry_run, assumptions } => editing::fix(&dir, dry_run, &assumptions),
        Command::Replay { range, format, assumptions } => surveys::replay(&range, format, &assumptions).map(|()| true),
        Command::Fleet { org, launches, format, assumptions } => {
            organisation::fleet(&org, launches, format, &assumptions).map(|()| true)
        }
        Command::Rollout(rollout) => organisation::rollout(&rollout).map(|()| true),
        Command::Delegations { dir, format } => surveys::delegations(&dir, format).map(|()| true),
        Command::Prove(prove) => surveys::prove(&prove),
        Command::Hook { redirect, manifest } => {
            print(&crate::commands::hook::run(Options { redirect, manifest })?).map(|()| true)
        }
        Command::Serve { listen, task: None } => bot::serve(listen).map(|()| true),
        Command::Serve { listen, task: Some(ServeTask::Setup { url, org, dir }) } => {
            bot::setup(listen, &url, org.as_deref(), &dir).map(|()| true)
        }
        Command::Serve { task: Some(ServeTask::Export), .. } => bot::export().map(|()| true),
        Command::Action => crate::commands::action::run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "forkfence", &mut script);
            print(&String::from_utf8(script)?).map(|()| true)
        }
    }
}

fn show(report: Report, format: Format, is_verbose: bool) -> Result<bool> {
    let failed = report.fails_at(Level::Error);
    print(&match format {
        Format::Text if is_verbose => report::text::render(&report),
        Format::Text => report::overview::render(&report),
        Format::Json => report::json::render(&report),
        Format::Markdown => report::markdown::render(&report, failed, usize::MAX),
        Format::Github => report::annotations::render(&report) + &report::text::closing_lines(&report),
        Format::Sarif => report::sarif::render(&report),
    })?;
    Ok(!failed)
}

fn verify(file: &std::path::Path, format: VerifyFormat) -> Result<bool> {
    let mut verification = Verification::of(verify::read(file)?.as_ref(), None)?;
    if !["", "-"].map(std::path::Path::new).contains(&file) && !file.exists() {
        verification
            .notes
            .push(format!("There is no file at {}.", crate::base::wording::code(&file.to_string_lossy())));
    }
    print(&match format {
        VerifyFormat::Text => verification.text(),
        VerifyFormat::Json => escape::json(&verification),
        VerifyFormat::Markdown => verification.markdown(),
        VerifyFormat::Github => verification.workflow_commands(),
    })?;
    Ok(!verification.fails_at(Level::Error))
}

/// Colour is dropped in a pipe and under `NO_COLOR`. A reader that has left is no error.
fn print(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Drawn on standard error, and only if that is a terminal.
fn progress(what: &'static str) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{msg} [{bar:30}] {pos} of {len}, {eta} left").expect("the template is valid");
    ProgressBar::no_length()
        .with_style(style.progress_chars("=> "))
        .with_message(what)
        .with_finish(ProgressFinish::AndClear)
}
