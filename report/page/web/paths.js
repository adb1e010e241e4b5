// The tree of call paths, in columns.

/**
 * Depth first from the empty path, so those below a path reach up to its `end`.
 * @typedef {object} Paths
 * @property {number[]} climb A path's parent is this many levels above the path before it.
 * @property {number[]} name
 * @property {Uint32Array} parent
 * @property {Uint32Array} end
 */

/**
 * Works out `parent` and `end`.
 * @param {Paths} paths
 */
export function linkPaths(paths) {
    const count = paths.climb.length;
    paths.parent = new Uint32Array(count);
    paths.end = new Uint32Array(count).fill(count);
    for (let path = 1; path < count; path++) {
        let above = path - 1;
        for (let left = paths.climb[path]; left > 0; left--, above = paths.parent[above])
            paths.end[above] = path;
        paths.parent[path] = above;
    }
}

/**
 * By path: 1 if any name on it is accepted.
 * @param {Paths} paths
 * @param {(name: number) => boolean} accepts
 */
export function pathsThrough(paths, accepts) {
    const through = new Uint8Array(paths.name.length);
    for (let path = 1; path < through.length; path++) {
        if (accepts(paths.name[path])) {
            through.fill(1, path, paths.end[path]);
            path = paths.end[path] - 1;
        }
    }
    return through;
}
