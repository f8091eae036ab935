//! The file functions. They see only the files that were sent, and only while lowering.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Machine;
use crate::document::expr::{Expr, Form, Outcome, Stop};
use crate::document::report::quoted;

pub trait Files {
    fn bytes(&self, path: &str) -> Option<&[u8]>;

    /// The file as a template, which finds its variables in the map at [`Expr::Local`] 1.
    fn template(&self, path: &str) -> Outcome;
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
        let found = self.files.and_then(|files| Some((files, files.bytes(path)?)));
        if form == Form::FileExists {
            return Ok(found.is_some().into());
        }
        let Some((files, bytes)) = found else {
            let name = if secret { "the file".to_owned() } else { quoted(path) };
            return Err(format!("{name} is not among the files that were sent").into());
        };
        self.spend(bytes.len());
        match form {
            Form::FileBase64 => Ok(BASE64_STANDARD.encode(bytes).into()),
            Form::File => Ok(str::from_utf8(bytes).or(Err("the file is not UTF-8 text; use `filebase64`"))?.into()),
            _ => Ok(self.eval_with(0, (Expr::Null, variables), &files.template(path)?)),
        }
    }
}
