//! Proportions with their intervals, as rows of Markdown.

pub const HEADER: &str = "| Set | Size | Precision | Recall |\n|---|---|---|---|\n";

/// Each pair is a label and a prediction.
pub fn precision_and_recall(title: &str, pairs: impl Iterator<Item = (bool, bool)>) -> String {
    let pairs = Vec::from_iter(pairs);
    let precision = share(pairs.iter().filter(|(_, said)| *said).map(|(is, _)| *is));
    let recall = share(pairs.iter().filter(|(is, _)| *is).map(|(_, said)| *said));
    format!("| {title} | {} | {precision} | {recall} |\n", pairs.len())
}

/// How many hold, with the 95% Wilson interval.
pub fn share(outcomes: impl Iterator<Item = bool>) -> String {
    let (hits, all) = outcomes.fold((0, 0), |(hits, all), holds| (hits + u32::from(holds), all + 1));
    let (n, z) = (f64::from(all), 1.96_f64);
    let p = f64::from(hits) / n;
    let (centre, spread) = (p + z * z / (2.0 * n), z * (p * (1.0 - p) / n + z * z / (4.0 * n * n)).sqrt());
    let [low, high] = [centre - spread, centre + spread].map(|bound| (bound / (1.0 + z * z / n)).abs());
    format!("{p:.3} ({hits}/{all}; {low:.3} to {high:.3})")
}
