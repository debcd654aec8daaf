package memstore

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/lockbroker/lockbroker/lockengine/store"
	"github.com/lockbroker/lockbroker/lockengine/store/link"
)

var (
	errBadPath         = errors.New("the path is not valid")
	errEphemeralParent = errors.New("an ephemeral znode cannot have children")
)

// Tree is ZooKeeper's data with no sessions, watches or clock. Two trees that are given the same
// transactions end up the same.
type Tree struct {
	nodes      map[string]*znode
	ephemerals map[int64]map[string]struct{}
	zxid       int64
	undo       []undoStep
	changes    []Change
}

// Change is one effect of a transaction that a watch can see.
type Change struct {
	Path string
	What link.Change
}

type znode struct {
	content
	children map[string]struct{}
}

type content struct {
	data []byte
	stat store.Stat // without Cversion and NumChildren, which are derived
	// creates counts the children ever made, and is the next sequence number.
	creates int32
}

// undoStep says that path held node, with that content. A nil node means that it held nothing.
type undoStep struct {
	path string
	node *znode
	was  content
}

// NewTree returns a tree that has only "/".
func NewTree() *Tree {
	return &Tree{
		nodes:      map[string]*znode{"/": {}},
		ephemerals: map[int64]map[string]struct{}{},
		zxid:       1 << 32,
	}
}

// Zxid is the latest transaction.
func (t *Tree) Zxid() int64 { return t.zxid }

// Get reads a znode.
func (t *Tree) Get(path string) (store.Node, error) {
	node := t.nodes[path]
	if node == nil {
		return store.Node{}, store.ErrNoNode
	}
	return store.Node{Data: node.data, Stat: node.fullStat()}, nil
}

// Children lists a znode's children. They are in descending order, which is repeatable and is of
// no help to a caller that forgets to sort.
func (t *Tree) Children(path string) ([]string, error) {
	node := t.nodes[path]
	if node == nil {
		return nil, store.ErrNoNode
	}
	names := slices.AppendSeq(make([]string, 0, len(node.children)), maps.Keys(node.children))
	slices.Sort(names)
	slices.Reverse(names)
	return names, nil
}

// Paths lists every znode but "/", in order.
func (t *Tree) Paths() []string { return slices.Sorted(maps.Keys(t.nodes))[1:] }

// Multi applies all of ops or none, for a session, at a time in milliseconds since 1970. The changes
// are valid until the next transaction.
func (t *Tree) Multi(session, now int64, ops []store.Op) ([]store.Result, []Change, error) {
	t.begin()
	defer t.forgetUndo()
	results := make([]store.Result, len(ops))
	for i, op := range ops {
		var err error
		if op.Kind == store.Create {
			results[i].Path, err = t.create(session, now, op)
		} else {
			results[i].Stat, err = t.alter(now, op)
		}
		if err != nil {
			t.rollBack()
			return nil, nil, &store.OpError{Index: i, Err: err}
		}
	}
	return results, t.changes, nil
}

// EndSession deletes a session's ephemeral znodes in one transaction.
func (t *Tree) EndSession(session int64) []Change {
	t.begin()
	defer t.forgetUndo()
	for _, path := range slices.Sorted(maps.Keys(t.ephemerals[session])) {
		t.remove(path)
	}
	delete(t.ephemerals, session)
	return t.changes
}

// EphemeralBytes is the size of the list of paths in the transaction that would end a session.
func (t *Tree) EphemeralBytes(session int64) (bytes int) {
	for path := range t.ephemerals[session] {
		bytes += store.PathBytes(path)
	}
	return bytes
}

// NextEpoch moves the zxid on as the election of a leader does.
func (t *Tree) NextEpoch() { t.zxid = (t.zxid>>32 + 1) << 32 }

// SetNextSequence sets the number that a directory's next child gets.
func (t *Tree) SetNextSequence(path string, next int32) error {
	node := t.nodes[path]
	if node == nil {
		return store.ErrNoNode
	}
	node.creates = next
	return nil
}

func (t *Tree) begin() {
	if t.zxid++; t.zxid&math.MaxUint32 == 0 {
		t.zxid++
	}
	clear(t.changes)
	t.changes = t.changes[:0]
}

func (t *Tree) create(session, now int64, op store.Op) (string, error) {
	path := op.Path
	dir, _ := split(path)
	parent := t.nodes[dir]
	if parent == nil {
		return "", store.ErrNoNode
	}
	if op.Sequential {
		path = fmt.Sprintf("%s%010d", path, parent.creates)
	}
	switch {
	case t.nodes[path] != nil:
		return "", store.ErrNodeExists
	case !isValid(path):
		return "", errBadPath
	case parent.stat.Owner != 0:
		return "", errEphemeralParent
	}
	t.remember(dir)
	t.remember(path)
	if parent.stat.Pzxid = t.zxid; parent.creates < math.MaxInt32 {
		parent.creates++
	}
	node := &znode{content: content{data: op.Data, stat: store.Stat{Czxid: t.zxid, Mzxid: t.zxid, Pzxid: t.zxid, Ctime: now, Mtime: now}}}
	if op.Ephemeral {
		node.stat.Owner = session
	}
	t.attach(path, node)
	t.changes = append(t.changes, Change{dir, link.ChildrenChanged})
	return path, nil
}

// alter applies a Check, SetData or Delete.
func (t *Tree) alter(now int64, op store.Op) (store.Stat, error) {
	node := t.nodes[op.Path]
	switch {
	case node == nil:
		return store.Stat{}, store.ErrNoNode
	case op.Version != store.AnyVersion && op.Version != node.stat.Version:
		return store.Stat{}, store.ErrBadVersion
	case op.Kind == store.Check:
		return store.Stat{}, nil
	case op.Kind == store.SetData:
		t.remember(op.Path)
		node.data, node.stat.Mzxid, node.stat.Mtime = op.Data, t.zxid, now
		node.stat.Version++
		t.changes = append(t.changes, Change{op.Path, link.DataSet})
		return node.fullStat(), nil
	case op.Path == "/":
		return store.Stat{}, errBadPath
	case len(node.children) > 0:
		return store.Stat{}, store.ErrNotEmpty
	}
	t.remove(op.Path)
	return store.Stat{}, nil
}

func (t *Tree) remove(path string) {
	t.remember(path)
	t.detach(path)
	dir, _ := split(path)
	t.remember(dir)
	t.nodes[dir].stat.Pzxid = t.zxid
	t.changes = append(t.changes, Change{path, link.NodeDeleted}, Change{dir, link.ChildrenChanged})
}

func (t *Tree) attach(path string, node *znode) {
	dir, name := split(path)
	parent := t.nodes[dir]
	t.nodes[path] = node
	parent.children = with(parent.children, name)
	if owner := node.stat.Owner; owner != 0 {
		t.ephemerals[owner] = with(t.ephemerals[owner], path)
	}
}

func (t *Tree) detach(path string) {
	dir, name := split(path)
	delete(t.nodes[dir].children, name)
	delete(t.ephemerals[t.nodes[path].stat.Owner], path)
	delete(t.nodes, path)
}

func (t *Tree) remember(path string) {
	step := undoStep{path: path, node: t.nodes[path]}
	if step.node != nil {
		step.was = step.node.content
	}
	t.undo = append(t.undo, step)
}

func (t *Tree) rollBack() {
	for _, step := range slices.Backward(t.undo) {
		if step.node == nil {
			t.detach(step.path)
			continue
		}
		step.node.content = step.was
		if t.nodes[step.path] == nil {
			t.attach(step.path, step.node)
		}
	}
}

func (t *Tree) forgetUndo() {
	clear(t.undo)
	t.undo = t.undo[:0]
}

func (n *znode) fullStat() store.Stat {
	stat := n.stat
	stat.NumChildren = int32(len(n.children))
	// ZooKeeper stores only the creates, and reports creates plus deletes, overflow and all.
	stat.Cversion = 2*n.creates - stat.NumChildren
	return stat
}

func with[K comparable](set map[K]struct{}, key K) map[K]struct{} {
	if set == nil {
		set = map[K]struct{}{}
	}
	set[key] = struct{}{}
	return set
}

func split(path string) (dir, name string) {
	slash := strings.LastIndexByte(path, '/')
	if slash <= 0 {
		return "/", path[slash+1:]
	}
	return path[:slash], path[slash+1:]
}

// isValid checks the path of a znode whose parent exists.
func isValid(path string) bool {
	_, name := split(path)
	return strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "//") && link.IsValidName(name)
}
