//! As much of jq as the check of a verdict usually takes. Any other filter has no answer.

use serde_json::Value;

use crate::flow::run::regex_matches;

const MAX_FILTER_BYTES: usize = 400;

/// A filter gives no value, one value, or an error.
type Outcome = Result<Option<Value>, ()>;

/// What it prints, and its exit status.
pub fn run(filter: &str, input: &str, is_raw: bool, sets_status: bool) -> Option<(String, i64)> {
    let (mut printed, mut status) = (String::new(), if sets_status { 4 } else { 0 });
    for document in serde_json::Deserializer::from_str(input).into_iter::<Value>() {
        let Ok(document) = document else { return Some((printed, 2)) };
        match apply(Some(filter).filter(|filter| filter.len() <= MAX_FILTER_BYTES)?, &document)? {
            Ok(Some(value)) => {
                status = i64::from(sets_status && !is_true(&value));
                printed += &value.as_str().filter(|_| is_raw).map_or_else(|| value.to_string(), str::to_owned);
                printed.push('\n');
            }
            Ok(None) => {}
            Err(()) => status = 5,
        }
    }
    Some((printed, status))
}

fn is_true(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false))
}

/// The two sides of the first `operator` outside brackets and strings.
fn sides<'a>(filter: &'a str, operator: &str) -> Option<(&'a str, &'a str)> {
    let (mut depth, mut is_quoted) = (0, false);
    let (at, _) = filter.char_indices().find(|&(at, c)| {
        is_quoted ^= c == '"' && !filter[..at].ends_with('\\');
        depth += i32::from(!is_quoted && "([{".contains(c)) - i32::from(!is_quoted && ")]}".contains(c));
        depth == 0 && !is_quoted && filter[at..].starts_with(operator)
    })?;
    Some((&filter[..at], &filter[at + operator.len()..]))
}

fn apply(filter: &str, input: &Value) -> Option<Outcome> {
    let filter = filter.trim();
    for operator in ["|", "//", " or ", " and ", "==", "!=", ">=", "<=", ">", "<"] {
        let Some((left, right)) = sides(filter, operator) else { continue };
        let first = match (operator, apply(left, input)?) {
            ("//", Ok(Some(first))) if is_true(&first) => return Some(Ok(Some(first))),
            ("//", _) => return apply(right, input),
            ("|", Ok(Some(first))) => return apply(right, &first),
            (_, Ok(Some(first))) => first,
            (_, nothing) => return Some(nothing),
        };
        let Ok(Some(second)) = apply(right, input)? else { return None };
        let order = || first.as_f64().or(first.is_null().then_some(f64::MIN))?.partial_cmp(&second.as_f64()?);
        let holds = match operator {
            " or " => is_true(&first) || is_true(&second),
            " and " => is_true(&first) && is_true(&second),
            "==" => first == second,
            "!=" => first != second,
            ">=" => order()?.is_ge(),
            "<=" => order()?.is_le(),
            ">" => order()?.is_gt(),
            _ => order()?.is_lt(),
        };
        return Some(Ok(Some(holds.into())));
    }
    term(filter, input)
}

fn term(filter: &str, input: &Value) -> Option<Outcome> {
    let of_text = |result: &dyn Fn(&str) -> Option<Value>| {
        input.as_str().map_or(Some(Err(())), |text| Some(Ok(Some(result(text)?))))
    };
    if let Some((function, argument)) = filter.strip_suffix(')').and_then(|call| call.split_once('(')) {
        let Ok(Some(argument)) = apply(argument, input)? else { return None };
        return match function {
            "" => Some(Ok(Some(argument))),
            "select" => Some(Ok(is_true(&argument).then(|| input.clone()))),
            "test" => of_text(&|text| Some(regex_matches(argument.as_str()?, text)?.into())),
            "contains" => of_text(&|text| Some(text.contains(argument.as_str()?).into())),
            "startswith" => of_text(&|text| Some(text.starts_with(argument.as_str()?).into())),
            _ => None,
        };
    }
    let value = match (filter, input) {
        ("empty", _) => return Some(Ok(None)),
        ("not", _) => (!is_true(input)).into(),
        ("length", Value::Null) => 0.into(),
        ("length", Value::String(text)) => text.chars().count().into(),
        ("length", Value::Array(items)) => items.len().into(),
        ("fromjson", _) => {
            return Some(input.as_str().and_then(|text| serde_json::from_str(text).ok()).map(Some).ok_or(()));
        }
        ("ascii_downcase", _) => return of_text(&|text| Some(text.to_ascii_lowercase().into())),
        ("ascii_upcase", _) => return of_text(&|text| Some(text.to_ascii_uppercase().into())),
        _ if let Some(path) = filter.strip_prefix('.') => {
            let mut value = input;
            for key in path.split('.').map(|key| key.trim_end_matches('?')).filter(|key| !key.is_empty()) {
                if !key.chars().all(|c| c.is_alphanumeric() || c == '_') {
                    return None;
                } else if !value.is_object() && !value.is_null() {
                    return Some(Err(()));
                }
                value = &value[key];
            }
            value.clone()
        }
        _ => serde_json::from_str(filter).ok()?,
    };
    Some(Ok(Some(value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_of_an_empty_result() {
        let answer = r#"{"result": "", "is_error": false}"#;
        for (filter, printed, status) in [
            (".result", "\n", 0),
            (r#".result == "PASS""#, "false\n", 1),
            (r#".result != "FAIL" and (.is_error | not)"#, "true\n", 0),
            (r#".result | test("a|b") | not"#, "true\n", 0),
            (".output.findings | length == 0", "true\n", 0),
            (".output.verdict // empty", "", 4),
            (".result | fromjson", "", 5),
        ] {
            assert_eq!(run(filter, answer, true, true), Some((printed.to_owned(), status)), "{filter}");
        }
        assert_eq!(run(".[] | .a", answer, true, true), None);
    }
}
