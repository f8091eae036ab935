//! The operations that choose what to evaluate: conditions, loops and `try`.

use super::Machine;
use crate::document::budget::{NODE_WEIGHT, fits};
use crate::document::expr::{Expr, Form, Level, Outcome, Stop};
use crate::document::functions::{self, CONCAT, FAIL};
use crate::document::secrets::Marks;

impl Machine<'_> {
    pub(super) fn form(&mut self, form: Form, args: &[Expr]) -> Expr {
        match (form, args) {
            (Form::Get, [collection, key]) => {
                let (collection, key) = (self.eval(collection), self.eval(key));
                self.get(&collection, &key)
            }
            (Form::If, [condition, consequence, alternative]) => self.choose(condition, consequence, alternative),
            (Form::For, [Expr::Local(level), collection, condition, item]) => {
                self.repeat(*level, collection, condition, item)
            }
            (Form::Let, [bindings @ .., body]) => {
                for [name, value] in bindings.as_chunks().0 {
                    let value = self.eval(value);
                    self.names.extend(name.text().map(|name| (name, value)));
                }
                self.eval(body)
            }
            (Form::Try, _) => self.first_that_works(args),
            (Form::Can, [expr]) => match self.attempt(expr) {
                (value, None) if may_yet_fail(&value) => self.conclude(Err(Stop::Wait), form, vec![value]),
                (value, failure) => Expr::from(failure.is_none()).secret_if(value.unmarked().1),
            },
            (Form::Spread, [Expr::Text(name), first, rest]) if let Some(builtin) = functions::named(name) => {
                let (first, rest) = (self.eval(first), self.eval(rest));
                let (list, secret) = rest.unmarked();
                self.spend(list.items().map_or(0, <[_]>::len) * NODE_WEIGHT / 4);
                match first.items().and_then(|first| Ok([first, list.items()?].concat())) {
                    Ok(args) => self.apply(builtin, args),
                    Err(stop) => self.conclude(Err(stop), form, vec![name.clone().into(), first, rest.clone()]),
                }
                .secret_if(secret)
            }
            (Form::Invoke, [_, _, _, _]) => {
                let args = args.iter().map(|arg| self.eval(arg)).collect();
                self.invoke(args)
            }
            (Form::Conceal, [value, paths @ ..]) => {
                let paths = paths.iter().filter_map(|path| path.text().ok()?.parse().ok());
                Marks::secret_at(paths).apply(&self.eval(value))
            }
            (Form::File | Form::FileBase64 | Form::FileExists, [path]) => self.file(form, path, &Expr::Null),
            (Form::TemplateFile, [path, variables]) => self.file(form, path, variables),
            (Form::FileSet, [folder, pattern]) => self.file_set(folder, pattern),
            (Form::TemplateString, [template, variables]) => self.template_string(template, variables),
            _ => self.fail(format!("`{}` has the wrong number of arguments", <&str>::from(form))),
        }
    }

    /// Evaluates, and takes back any failure.
    fn attempt(&mut self, expr: &Expr) -> (Expr, Option<String>) {
        let before = self.failures.len();
        let value = self.eval(expr);
        (value, self.failures.drain(before..).next().map(|failure| failure.message))
    }

    /// Evaluates what may never be needed. A failure is put off until it is.
    fn speculate(&mut self, expr: &Expr) -> Expr {
        let (value, failure) = self.attempt(expr);
        failure.map_or(value, |message| Expr::call(&FAIL, vec![message.into()]))
    }

    fn choose(&mut self, condition: &Expr, consequence: &Expr, alternative: &Expr) -> Expr {
        let condition = self.eval(condition);
        let (test, secret) = condition.unmarked();
        let value = match test.flag() {
            Ok(holds) => {
                let (taken, other) = if holds { (consequence, alternative) } else { (alternative, consequence) };
                match (self.eval(taken), other) {
                    // Both results have one type, and text is the one that the others convert to.
                    (scalar @ (Expr::Number(..) | Expr::Bool(_)), Expr::Text(_)) => {
                        scalar.text().map_or(scalar, Expr::Text)
                    }
                    (value, _) => value,
                }
            }
            Err(Stop::Wait) if test.measure().residual => {
                Expr::call(Form::If, vec![test.clone(), self.speculate(consequence), self.speculate(alternative)])
            }
            Err(stop) => self.conclude(Err(stop), Form::If, Vec::new()),
        };
        value.secret_if(secret)
    }

    fn first_that_works(&mut self, candidates: &[Expr]) -> Expr {
        // That something computed from a secret failed is itself a fact about the secret.
        let (mut last_failure, mut secret) = (String::new(), false);
        for (index, candidate) in candidates.iter().enumerate() {
            match self.attempt(candidate) {
                (value, None) if may_yet_fail(&value) => {
                    let rest = candidates[index + 1..].iter().map(|candidate| self.speculate(candidate));
                    let remaining = [value].into_iter().chain(rest).collect();
                    return self.conclude(Err(Stop::Wait), Form::Try, remaining).secret_if(secret);
                }
                (value, None) => return value.secret_if(secret),
                (value, Some(message)) => (last_failure, secret) = (message, secret || value.unmarked().1),
            }
        }
        self.fail(format!("every argument of `try` fails; the last: {last_failure}"))
    }

    fn repeat(&mut self, level: Level, collection: &Expr, condition: &Expr, item: &Expr) -> Expr {
        let collection = self.eval(collection);
        let (collection, secret) = collection.unmarked();
        let outcome = match collection.entries() {
            Err(Stop::Wait) if collection.measure().residual => Ok(self.defer_loop(level, collection, condition, item)),
            entries => entries.and_then(|entries| self.unroll(level, entries, secret, condition, item)),
        };
        self.conclude(outcome, Form::For, Vec::new()).secret_if(secret)
    }

    /// A residual loop takes a level above all that are open, so that it captures no variable of theirs.
    fn defer_loop(&mut self, level: Level, collection: &Expr, condition: &Expr, item: &Expr) -> Expr {
        let own = self.next_level;
        self.next_level += 2;
        self.locals.extend([(level, Expr::Local(own)), (level.saturating_add(1), Expr::Local(own + 1))]);
        let args = vec![Expr::Local(own), collection.clone(), self.speculate(condition), self.speculate(item)];
        self.locals.truncate(self.locals.len() - 2);
        self.next_level = own;
        Expr::call(Form::For, args)
    }

    fn unroll(
        &mut self,
        level: Level,
        entries: Vec<(Expr, Expr)>,
        secret: bool,
        condition: &Expr,
        item: &Expr,
    ) -> Outcome {
        let filtered = *condition != Expr::Bool(true);
        let turn = match filtered {
            true => Expr::call(Form::If, vec![condition.clone(), Expr::list(vec![item.clone()]), Expr::list(vec![])]),
            false => item.clone(),
        };
        let (mut turns, mut weight) = (Vec::with_capacity(entries.len()), 0);
        for (key, value) in entries {
            let value = self.eval_with(level, (key.secret_if(secret), value.secret_if(secret)), &turn);
            weight += value.measure().weight;
            fits(weight)?;
            self.budget.charge(NODE_WEIGHT)?;
            turns.push(value);
        }
        Ok(if filtered && !turns.is_empty() { self.apply(&CONCAT, turns) } else { Expr::list(turns) })
    }
}

fn may_yet_fail(value: &Expr) -> bool {
    let measure = value.measure();
    measure.calls || measure.unknown
}
