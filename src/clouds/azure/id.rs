//! ARM resource IDs, as text: `/subscriptions/{s}/resourceGroups/{g}/providers/{namespace}/{type}/{name}/…`.

/// The segments of an ID or a collection's path, if each can be one segment of a URL.
pub fn segments(path: &str) -> Option<Vec<&str>> {
    path.strip_prefix('/')?.split('/').map(|segment| is_name(segment).then_some(segment)).collect()
}

/// Whether the text stays one segment of a URL, also at a server that decodes before it routes.
pub fn is_name(text: &str) -> bool {
    let is_unsafe = |letter: char| letter.is_control() || matches!(letter, '/' | '\\' | '?' | '#' | '%');
    !matches!(text.trim(), "" | "." | "..") && !text.contains(is_unsafe)
}

/// Whether it names a subscription or something inside one.
pub fn is_id(text: &str) -> bool {
    segments(text).is_some_and(|all| all.len() % 2 == 0 && all[0].eq_ignore_ascii_case("subscriptions"))
}

pub fn is_in_subscription(path: &str, subscription: &str) -> bool {
    let is = |position, expected: &str| segment(path, position).is_some_and(|own| own.eq_ignore_ascii_case(expected));
    is(0, "subscriptions") && is(1, subscription)
}

/// Counting from 0, which is `subscriptions`.
pub fn segment(path: &str, position: usize) -> Option<&str> {
    path.split('/').nth(position + 1)
}

/// The name that an ID ends in.
pub fn name(id: &str) -> &str {
    id.rsplit('/').next().unwrap_or(id)
}

/// The path that lists a resource and its siblings.
pub fn collection(id: &str) -> &str {
    id.rsplit_once('/').map_or(id, |(collection, _)| collection)
}

/// The ID of the resource that a child resource is under.
pub fn parent(id: &str) -> &str {
    collection(collection(id))
}

/// The ID of the group that this is, or is in.
pub fn group(id: &str) -> Option<&str> {
    prefix(id, 4).filter(|_| segment(id, 2).is_some_and(|own| own.eq_ignore_ascii_case("resourceGroups")))
}

pub fn group_name(id: &str) -> Option<&str> {
    group(id).map(name)
}

/// The ID of the resource, directly in a group, that this is or is under.
pub fn top_level(id: &str) -> Option<&str> {
    group(id).and_then(|_| prefix(id, 8))
}

/// Its type, such as `Microsoft.Network/virtualNetworks/subnets`. A group or subscription has none.
pub fn kind(id: &str) -> Option<String> {
    let all = segments(id)?;
    let pairs: Vec<_> = all.chunks_exact(2).collect();
    let provider = pairs.iter().rposition(|pair| pair[0].eq_ignore_ascii_case("providers"))?;
    let types = pairs[provider + 1..].iter().map(|pair| pair[0]);
    Some([pairs[provider][1]].into_iter().chain(types).collect::<Vec<_>>().join("/"))
}

fn prefix(id: &str, segments: usize) -> Option<&str> {
    let mut ends = id.match_indices('/').map(|(at, _)| at).chain([id.len()]);
    ends.nth(segments).map(|end| &id[..end])
}
