use sha2::{Digest, Sha256};

/// 32 hex digits that identify a sequence of parts. Digests are stored, so this may never change.
pub fn digest<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        let part = part.as_ref();
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    hex::encode(&hasher.finalize()[..16])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_borders_between_parts_count() {
        assert_ne!(digest(["ab", "c"]), digest(["a", "bc"]));
    }

    #[test]
    fn stored_digests_stay_valid() {
        assert_eq!(digest(["paddock"]), "630ca710e798caba85598748929804f6");
    }
}
