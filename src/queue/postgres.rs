//! How the queue, and the store above it, put statements to Postgres.

use sqlx::postgres::PgArguments;
use sqlx::query::{Query, QueryAs, QueryScalar};
use sqlx::{Encode, Postgres, Type};

/// Each statement is planned once, since planning a batch costs as much as running it. Tables swing between empty
/// and huge faster than their statistics follow, so the planner is left no choice but the indexes.
pub const PLANNER_SETTINGS: &str = "set plan_cache_mode = force_generic_plan; set jit = off; set enable_seqscan = off;
    set enable_bitmapscan = off; set enable_hashjoin = off; set enable_mergejoin = off";

pub trait Columns<'q> {
    /// Binds one field of many rows as an array, for `unnest`.
    fn column<'r, Row, T>(self, rows: &'r [Row], field: impl FnMut(&'r Row) -> T) -> Self
    where
        Vec<T>: Encode<'q, Postgres> + Type<Postgres> + 'q;
}

/// sqlx's kinds of query share no trait.
macro_rules! columns_for {
    ($query:ident $(, $output:ident)?) => {
        impl<'q $(, $output)?> Columns<'q> for $query<'q, Postgres, $($output,)? PgArguments> {
            fn column<'r, Row, T>(self, rows: &'r [Row], field: impl FnMut(&'r Row) -> T) -> Self
            where
                Vec<T>: Encode<'q, Postgres> + Type<Postgres> + 'q,
            {
                self.bind(rows.iter().map(field).collect::<Vec<_>>())
            }
        }
    };
}

columns_for!(Query);
columns_for!(QueryAs, Output);
columns_for!(QueryScalar, Output);
