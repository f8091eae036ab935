//! Operators and numeric functions. Whole numbers are exact to 64 bits; the rest are doubles.

use std::cmp::Ordering;

use itertools::Itertools;

use super::{Builtin, MANY, Reach, function, metered};
use crate::document::budget::{Budget, NODE_WEIGHT};
use crate::document::expr::{Expr, Outcome};

pub(super) static ALL: &[Builtin] = &[
    function("+", 2, 2, |args| add(&args[0], &args[1])),
    function("-", 2, 2, |args| arithmetic(&args[0], &args[1], i128::checked_sub, |a, b| decimal(a - b, a, b))),
    function("*", 2, 2, |args| arithmetic(&args[0], &args[1], i128::checked_mul, |a, b| decimal(a * b, a * b, 0.0))),
    function("/", 2, 2, |args| {
        let exact = |a: i128, b: i128| (a.checked_rem(b)? == 0).then(|| a / b);
        arithmetic(&args[0], divisor(&args[1])?, exact, |a, b| a / b)
    }),
    function("%", 2, 2, |args| match args[1].real()? {
        0.0 => Ok(Expr::Number(args[0].number()?, None)),
        _ => arithmetic(&args[0], &args[1], i128::checked_rem, |a, b| decimal(a % b, a, b)),
    }),
    function("==", 2, 2, |args| Ok(args[0].compare(&args[1]).is_eq().into())),
    function("<", 2, 2, |args| Ok(order(&args[0], &args[1])?.is_lt().into())),
    function("<=", 2, 2, |args| Ok(order(&args[0], &args[1])?.is_le().into())),
    function(">", 2, 2, |args| Ok(order(&args[0], &args[1])?.is_gt().into())),
    function(">=", 2, 2, |args| Ok(order(&args[0], &args[1])?.is_ge().into())),
    function("!", 1, 1, |args| Ok((!args[0].flag()?).into())),
    // Comparison with null or empty text: asking whether a password was given does not make the answer secret.
    Builtin { reach: Reach::Presence, ..function("#is", 2, 2, |args| Ok((*args[0].evident()? == args[1]).into())) }
        .costs(|_| 0),
    function("abs", 1, 1, |args| arithmetic(&args[0], &args[0], |a, _| a.checked_abs(), |a, _| a.abs())),
    function("ceil", 1, 1, |args| arithmetic(&args[0], &args[0], |a, _| Some(a), |a, _| a.ceil())),
    function("floor", 1, 1, |args| arithmetic(&args[0], &args[0], |a, _| Some(a), |a, _| a.floor())),
    function("log", 2, 2, |args| Expr::float(args[0].real()?.ln() / args[1].real()?.ln())),
    function("pow", 2, 2, |args| Expr::float(args[0].real()?.powf(args[1].real()?))),
    function("signum", 1, 1, |args| Ok(args[0].integer()?.signum().into())),
    function("max", 1, MANY, |args| Ok(numbers(args)?.into_iter().max_by(Expr::compare).unwrap_or_default())),
    function("min", 1, MANY, |args| Ok(numbers(args)?.into_iter().min_by(Expr::compare).unwrap_or_default())),
    function("sum", 1, 1, |args| match args[0].items()? {
        [] => Err("the list is empty".into()),
        items => items.iter().try_fold(0i64.into(), |total, item| add(&total, item)),
    }),
    function("parseint", 2, 2, |args| {
        let Expr::Text(digits) = &args[0] else { return args[0].mismatch("text") };
        let base = u32::try_from(args[1].integer()?).ok().filter(|base| (2..=36).contains(base));
        let integer = i128::from_str_radix(digits, base.ok_or("the base must be from 2 to 36")?).ok();
        let number = integer.and_then(serde_json::Number::from_i128);
        Ok(Expr::Number(number.ok_or("the text is not a 64-bit whole number in that base")?, None))
    }),
    metered("range", 1, 3, range),
];

fn add(left: &Expr, right: &Expr) -> Outcome {
    arithmetic(left, right, i128::checked_add, |a, b| decimal(a + b, a, b))
}

fn arithmetic(left: &Expr, right: &Expr, exact: fn(i128, i128) -> Option<i128>, real: fn(f64, f64) -> f64) -> Outcome {
    let whole = left.number()?.as_i128().zip(right.number()?.as_i128());
    match whole.and_then(|(left, right)| serde_json::Number::from_i128(exact(left, right)?)) {
        Some(number) => Ok(Expr::Number(number, None)),
        None => Expr::float(real(left.real()?, right.real()?)),
    }
}

/// Drops the digits of `result` that are below the precision of its operands, so that `0.1 + 0.2` is `0.3` and
/// `ceil(0.1 * 30)` is 3.
fn decimal(result: f64, left: f64, right: f64) -> f64 {
    let places = f64::from(f64::DIGITS) - left.abs().max(right.abs()).log10().ceil();
    if (1.0..=30.0).contains(&places) {
        format!("{result:.*}", places as usize).parse().unwrap_or(result)
    } else {
        result
    }
}

fn divisor(number: &Expr) -> Outcome<&Expr> {
    if number.real()? == 0.0 { Err("cannot divide by zero".into()) } else { Ok(number) }
}

fn numbers(args: &[Expr]) -> Outcome<Vec<Expr>> {
    args.iter().map(|arg| Ok(Expr::Number(arg.number()?, None))).try_collect()
}

fn order(left: &Expr, right: &Expr) -> Outcome<Ordering> {
    Ok(Expr::Number(left.number()?, None).compare(&Expr::Number(right.number()?, None)))
}

fn range(args: &[Expr], budget: &mut Budget) -> Outcome {
    const LONGEST: usize = 1024;
    let args = numbers(args)?;
    let (mut next, end) = if args.len() == 1 { (0i64.into(), &args[0]) } else { (args[0].clone(), &args[1]) };
    let step = args.get(2).cloned().unwrap_or_else(|| if next.compare(end).is_gt() { -1i64 } else { 1 }.into());
    let onward = Expr::from(0i64).compare(&step);
    if onward.is_eq() || next.compare(end) == onward.reverse() {
        return Err("the step does not lead to the end".into());
    }
    let mut items = Vec::new();
    while next.compare(end) == onward {
        if items.len() == LONGEST {
            return Err(format!("passes the limit of {LONGEST} numbers").into());
        }
        budget.charge(NODE_WEIGHT)?;
        items.push(next.clone());
        next = add(&next, &step)?;
    }
    Ok(Expr::list(items))
}
