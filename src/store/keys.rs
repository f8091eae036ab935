//! Keys, and encryption at rest.
//!
//! One random data key is stored, wrapped by the operator's root key. The keys that seal, digest and sign derive from
//! it. Rotating the root key therefore touches one row, and two root keys can be valid during a rollout.

use std::str::FromStr;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hmac::{self, HMAC_SHA256};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::{Connection, PgConnection};

use super::{OpenError, Store, StoreError};

type Secret = [u8; 32];

fn mac(key: &hmac::Key, bytes: &[u8]) -> Secret {
    let mut tag = Secret::default();
    tag.copy_from_slice(hmac::sign(key, bytes).as_ref());
    tag
}

fn derive(secret: &[u8], purpose: &str) -> Secret {
    mac(&hmac::Key::new(HMAC_SHA256, secret), purpose.as_bytes())
}

/// AES-256-GCM, written as `version | salt | nonce | ciphertext | tag`.
///
/// Random nonces alone would limit a key to 2^32 messages, so each message has its own key, derived from the salt.
#[derive(Clone)]
struct Cipher(hmac::Key);

impl Cipher {
    const VERSION: u8 = 1;
    const SALT_LEN: usize = 12;
    const HEADER_LEN: usize = 1 + Self::SALT_LEN + NONCE_LEN;

    fn new(secret: &Secret) -> Self {
        Self(hmac::Key::new(HMAC_SHA256, secret))
    }

    fn key_and_nonce(&self, header: &[u8]) -> (LessSafeKey, Nonce) {
        let (version_and_salt, nonce) = header.split_at(1 + Self::SALT_LEN);
        let key = UnboundKey::new(&AES_256_GCM, &mac(&self.0, version_and_salt)).expect("the key has 256 bits");
        (LessSafeKey::new(key), Nonce::try_assume_unique_for_key(nonce).expect("the header ends with a nonce"))
    }

    fn seal<T: Serialize + ?Sized>(&self, value: &T) -> Vec<u8> {
        let mut sealed = Vec::with_capacity(1024);
        sealed.push(Self::VERSION);
        sealed.extend(rand::random::<[u8; Self::HEADER_LEN - 1]>());
        serde_json::to_writer(&mut sealed, value).expect("stored types have a JSON form");

        let (header, body) = sealed.split_at_mut(Self::HEADER_LEN);
        let (key, nonce) = self.key_and_nonce(header);
        let tag = key.seal_in_place_separate_tag(nonce, Aad::empty(), body).expect("the value is under 64 GiB");
        sealed.extend(tag.as_ref());
        sealed
    }

    fn open<T: DeserializeOwned>(&self, sealed: &[u8]) -> Result<T, StoreError> {
        let unreadable = |why: &str| StoreError::Unreadable(why.into());
        let Some((header @ [Self::VERSION, ..], body)) = sealed.split_at_checked(Self::HEADER_LEN) else {
            return Err(unreadable("its format is unknown"));
        };
        let (key, nonce) = self.key_and_nonce(header);
        let mut body = body.to_vec();
        let json = key
            .open_in_place(nonce, Aad::empty(), &mut body)
            .map_err(|_| unreadable("it was altered, or sealed with another key"))?;

        let mut reader = serde_json::Deserializer::from_slice(json);
        // We wrote this text, from values whose depth was bounded on the way in.
        reader.disable_recursion_limit();
        // serde's own message may quote the value.
        T::deserialize(&mut reader).map_err(|error| {
            unreadable(&format!("it is not a {} (byte {})", std::any::type_name::<T>(), error.column()))
        })
    }
}

/// `FLEETPLANE_KEY`: the operator's key, which is never stored.
#[derive(Clone)]
pub struct RootKey {
    cipher: Cipher,
    fingerprint: String,
}

#[derive(Debug, thiserror::Error)]
#[error("a key needs at least 32 random characters; make one with `fleetplane key generate`")]
pub struct ShortKey;

impl FromStr for RootKey {
    type Err = ShortKey;

    fn from_str(text: &str) -> Result<Self, ShortKey> {
        // A key that came through a file often ends with a newline.
        let secret = text.trim().as_bytes();
        if secret.len() < 32 {
            return Err(ShortKey);
        }
        let fingerprint = hex::encode(&derive(secret, "fingerprint")[..8]);
        Ok(Self { cipher: Cipher::new(&derive(secret, "wrap")), fingerprint })
    }
}

impl RootKey {
    /// The text of a new key.
    pub fn generate() -> String {
        hex::encode(rand::random::<Secret>())
    }

    /// Names the key without giving it away.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    async fn wrap(&self, db: &mut PgConnection, data_key: &Secret) -> sqlx::Result<()> {
        sqlx::query("insert into wrapped_keys (fingerprint, wrapped) values ($1, $2) on conflict do nothing")
            .bind(&self.fingerprint)
            .bind(self.cipher.seal(data_key))
            .execute(db)
            .await?;
        Ok(())
    }

    /// Locks the table until the transaction ends, so that first starts and rotations take turns.
    async fn unwrap(&self, db: &mut PgConnection) -> Result<Option<Secret>, OpenError> {
        sqlx::query("lock table wrapped_keys in exclusive mode").execute(&mut *db).await?;
        let rows: Vec<(String, Vec<u8>)> =
            sqlx::query_as("select fingerprint, wrapped from wrapped_keys order by created_at").fetch_all(db).await?;
        match rows.iter().find(|(fingerprint, _)| *fingerprint == self.fingerprint) {
            Some((_, wrapped)) => Ok(Some(self.cipher.open(wrapped)?)),
            None if rows.is_empty() => Ok(None),
            None => Err(OpenError::WrongKey {
                given: self.fingerprint.clone(),
                accepted: rows.into_iter().map(|(fingerprint, _)| fingerprint).collect(),
            }),
        }
    }
}

/// The data key and what derives from it.
pub struct Keys {
    data_key: Secret,
    cipher: Cipher,
    digest: hmac::Key,
}

impl Keys {
    fn new(data_key: Secret) -> Self {
        let digest = hmac::Key::new(HMAC_SHA256, &derive(&data_key, "digest"));
        Self { cipher: Cipher::new(&derive(&data_key, "seal")), digest, data_key }
    }

    pub(super) async fn load(db: &mut PgConnection, root: &RootKey) -> Result<Self, OpenError> {
        let mut tx = db.begin().await?;
        let data_key = root.unwrap(&mut tx).await?.unwrap_or_else(rand::random);
        root.wrap(&mut tx, &data_key).await?;
        tx.commit().await?;
        Ok(Self::new(data_key))
    }

    pub fn seal<T: Serialize + ?Sized>(&self, value: &T) -> Vec<u8> {
        self.cipher.seal(value)
    }

    pub fn open<T: DeserializeOwned>(&self, sealed: &[u8]) -> Result<T, StoreError> {
        self.cipher.open(sealed)
    }

    pub fn digest(&self, bytes: &[u8]) -> [u8; 32] {
        mac(&self.digest, bytes)
    }

    /// Signs the server's own tokens.
    pub fn token_secret(&self) -> [u8; 32] {
        derive(&self.data_key, "tokens")
    }
}

impl Store {
    /// Lets `new` open this database, beside the keys that already do.
    pub async fn add_root_key(&self, new: &RootKey) -> Result<(), StoreError> {
        Ok(new.wrap(&mut *self.pool().acquire().await?, &self.keys().data_key).await?)
    }

    /// Makes `kept` the only key that opens this database. Returns the fingerprints of those it retired.
    pub async fn retire_other_root_keys(&self, kept: &RootKey) -> Result<Vec<String>, OpenError> {
        let mut tx = self.pool().begin().await?;
        // Two retirements at once must not remove each other's key.
        kept.unwrap(&mut tx).await?;
        let retired = sqlx::query_scalar("delete from wrapped_keys where fingerprint <> $1 returning fingerprint")
            .bind(&kept.fingerprint)
            .fetch_all(&mut *tx)
            .await?;
        tx.commit().await?;
        Ok(retired)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sealed_value_opens_with_its_own_key_alone() {
        let (keys, other) = (Keys::new([1; 32]), Keys::new([2; 32]));
        let sealed = keys.seal("hunter2");
        assert_eq!(keys.open::<String>(&sealed).unwrap(), "hunter2");
        assert!(other.open::<String>(&sealed).is_err());
        assert_ne!(sealed, keys.seal("hunter2"));
        assert_ne!(keys.digest(b"hunter2"), other.digest(b"hunter2"));
    }

    #[test]
    fn a_deep_value_reads_back() {
        let (keys, deep) = (Keys::new([1; 32]), (0..300).fold(serde_json::json!(0.1), |inner, _| [inner].into()));
        assert_eq!(keys.open::<serde_json::Value>(&keys.seal(&deep)).unwrap(), deep);
    }

    #[test]
    fn any_change_to_a_sealed_value_is_noticed() {
        let keys = Keys::new([1; 32]);
        let sealed = keys.seal("hunter2");
        for position in 0..sealed.len() {
            let mut altered = sealed.clone();
            altered[position] ^= 1;
            assert!(keys.open::<String>(&altered).is_err());
            assert!(keys.open::<String>(&sealed[..position]).is_err());
        }
    }

    #[test]
    fn a_value_of_the_wrong_shape_is_not_quoted() {
        let keys = Keys::new([1; 32]);
        assert!(!keys.open::<u8>(&keys.seal("hunter2")).unwrap_err().to_string().contains("hunter2"));
    }

    #[test]
    fn a_root_key_is_long_and_ignores_surrounding_space() {
        let fingerprint = |text: &str| text.parse::<RootKey>().map(|key| key.fingerprint).ok();
        let key = RootKey::generate();
        assert_eq!(fingerprint(&key).unwrap(), fingerprint(&format!("{key}\r\n")).unwrap());
        assert_eq!(fingerprint("changeme"), None);
    }
}
