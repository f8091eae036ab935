//! The file and template functions. They see only the files that were sent, and only while lowering.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Machine;
use crate::document::budget::Budget;
use crate::document::expr::{Expr, Form, Outcome, Stop};
use crate::document::functions::FAIL;
use crate::document::report::quoted;

pub trait Files {
    fn bytes(&self, path: &str) -> Option<&[u8]>;

    /// The paths that match `pattern`, from `folder`.
    fn matching(&self, folder: &str, pattern: &str, budget: &mut Budget) -> Outcome;

    /// `source` as a template, which finds its variables in the map at [`Expr::Local`] 1.
    fn template(&self, source: &[u8], budget: &mut Budget) -> Outcome;
}

impl Machine<'_> {
    pub(super) fn file(&mut self, form: Form, path: &Expr, variables: &Expr) -> Expr {
        let (path, variables) = (self.eval(path), self.eval(variables));
        let (path, secret) = path.unmarked();
        let outcome = match path.text() {
            Err(Stop::Wait) if path.measure().residual => Err("a file's path cannot depend on a resource".into()),
            path => path.and_then(|path| self.read_file(form, &path, secret, variables)),
        };
        self.conclude(outcome, form, Vec::new()).secret_if(secret)
    }

    fn read_file(&mut self, form: Form, path: &str, secret: bool, variables: Expr) -> Outcome {
        self.budget.charge(path.len())?;
        let found = self.files.and_then(|files| Some((files, files.bytes(path)?)));
        if form == Form::FileExists {
            return Ok(found.is_some().into());
        }
        let Some((files, bytes)) = found else {
            let name = if secret { "the file".to_owned() } else { quoted(path) };
            return Err(format!("{name} is not among the files that were sent").into());
        };
        self.budget.charge(bytes.len())?;
        match form {
            Form::FileBase64 => Ok(BASE64_STANDARD.encode(bytes).into()),
            Form::File => Ok(str::from_utf8(bytes).or(Err("the file is not UTF-8 text; use `filebase64`"))?.into()),
            _ => files.template(bytes, &mut self.budget).map(|template| self.render(&template, variables)),
        }
    }

    pub(super) fn file_set(&mut self, folder: &Expr, pattern: &Expr) -> Expr {
        let outcome = match (self.eval(folder).text(), self.eval(pattern).text(), self.files) {
            (Ok(folder), Ok(pattern), Some(files)) => files.matching(&folder, &pattern, &mut self.budget),
            _ => Err(Stop::Wait),
        };
        self.conclude(outcome, Form::FileSet, Vec::new())
    }

    pub(super) fn template_string(&mut self, template: &Expr, variables: &Expr) -> Expr {
        let (template, variables) = (self.eval(template), self.eval(variables));
        let (template, secret) = template.unmarked();
        let compiled = match (template.text(), self.files) {
            (Ok(text), Some(files)) if self.spend(text.len()) => files.template(text.as_bytes(), &mut self.budget),
            (Err(Stop::Wait), _) if template.measure().residual => Err("a template cannot depend on a resource".into()),
            (text, _) => text.and(Err(Stop::Wait)),
        };
        let before = self.failures.len();
        let rendered = compiled.map(|template| self.render(&template, variables));
        let value = self.conclude(rendered, Form::TemplateString, Vec::new());
        self.spend(value.measure().weight / 8);
        // A fault could quote the template, now or when what is left of it is evaluated.
        if secret && (self.failures.len() > before || holds_failure(&value)) {
            self.failures.truncate(before);
            return self
                .fail("the template has a fault, which is not shown because the template is a secret")
                .into_secret();
        }
        value.secret_if(secret)
    }

    fn render(&mut self, template: &Expr, variables: Expr) -> Expr {
        self.eval_with(0, (Expr::Null, variables), template)
    }
}

/// Whether a failure has been put off somewhere in a residual.
fn holds_failure(value: &Expr) -> bool {
    let mut found = false;
    value.each_residual(&mut |part| found |= part.args_of(&FAIL).is_some());
    found
}
