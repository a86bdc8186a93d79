//! Artifacts, by which what a launch printed gets from one job to another.

use super::context::Context;
use crate::ci::Step;
use crate::flow::{Disk, ELSEWHERE, ROOT, Value};
use crate::source::path;

const DEFAULT_NAME: &str = "artifact";

/// Between jobs, each artifact is a folder in this one.
fn store() -> String {
    format!("{}/<artifacts>", &ELSEWHERE[1..])
}

/// The files below a folder that hold a launch's output, by their paths inside it.
fn outputs_below(folder: &str, disk: &Disk) -> Vec<(String, Value)> {
    let outputs = disk.written_files().filter(|(_, contents)| contents.origin.is_watched());
    outputs.filter_map(|(file, contents)| Some((path::below(file, folder)?.to_owned(), contents.clone()))).collect()
}

fn write_all(files: Vec<(String, Value)>, folder: &str, disk: &mut Disk) {
    files.into_iter().for_each(|(file, contents)| disk.write(&Value::text(format!("/{folder}/{file}")), contents));
}

/// A pattern is taken for all of the folder that it is in.
fn top_of(given: &str) -> String {
    let given = path::normalize(given).unwrap_or_default();
    path::ancestors(&given).find(|folder| !path::is_pattern(folder)).unwrap_or_default().to_owned()
}

/// Copies those at an absolute path to the same place on another disk.
pub fn copy_outputs(given: &str, from: &Disk, to: &mut Disk) {
    let top = top_of(given);
    write_all(outputs_below(&top, from), &top, to);
}

/// Gives a GitHub job those of a job that it waits for.
pub fn hand_on(earlier: &Disk, disk: &mut Disk) {
    copy_outputs(&store(), earlier, disk);
}

pub fn apply(action: &str, step: &Step, context: &Context, disk: &mut Disk) {
    let input = |name: &str| context.input(step, name).map(|word| word.text);
    let resolved = |name: &str| {
        path::normalize(&if path::is_absolute(name) { name.to_owned() } else { path::join(ROOT, name) })
            .unwrap_or_default()
    };
    match action {
        "actions/upload-artifact" => {
            let artifact = path::join(&store(), input("name").as_deref().unwrap_or(DEFAULT_NAME));
            for given in input("path").unwrap_or_default().lines().map(|line| resolved(line.trim())) {
                let top = &top_of(&given);
                let mut files = outputs_below(top, disk);
                files
                    .iter_mut()
                    .filter(|(file, _)| file.is_empty())
                    .for_each(|(file, _)| *file = path::name(top).into());
                write_all(files, &artifact, disk);
            }
        }
        "actions/download-artifact" => {
            let name = input("name");
            let mut files = outputs_below(&name.as_ref().map_or_else(store, |name| path::join(&store(), name)), disk);
            if name.is_none() && input("merge-multiple").as_deref() == Some("true") {
                files.iter_mut().for_each(|(file, _)| *file = file.split_once('/').unwrap_or_default().1.to_owned());
            }
            write_all(files, &resolved(&input("path").unwrap_or_default()), disk);
        }
        _ => {}
    }
}
