//! A failed cloud call, classed once by the client that made it.

use std::time::Duration;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{code}: {message}")]
pub struct CloudError {
    pub class: ErrorClass,
    /// In the cloud's own words, where it gave any.
    pub code: String,
    pub message: String,
    /// The cloud's, or the budget's, delay before another try.
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorClass {
    /// Refused for lack of quota, by the cloud or by our own budget. Nothing was done.
    Throttled,
    /// Refused for now, or never sent. Nothing was done, and it is worth another try after a fresh look.
    Declined,
    /// Worth another try, after a fresh look. A write may have taken effect.
    Transient,
    /// Transient, and the request may still take effect: a timeout or a dropped connection.
    Unanswered,
    Permanent,
}

impl CloudError {
    pub fn new(class: ErrorClass, code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { class, code: code.into(), message: message.into(), retry_after: None }
    }

    pub fn permanent(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(ErrorClass::Permanent, code, message)
    }

    pub fn classed(self, class: ErrorClass) -> Self {
        Self { class, ..self }
    }

    /// The error of a call that a write needed first, which leaves no doubt about the write itself.
    pub fn before_sending(self) -> Self {
        match self.class {
            ErrorClass::Transient | ErrorClass::Unanswered => self.classed(ErrorClass::Declined),
            _ => self,
        }
    }

    pub fn retry_after(self, delay: impl Into<Option<Duration>>) -> Self {
        Self { retry_after: delay.into(), ..self }
    }
}
