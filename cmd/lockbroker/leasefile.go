package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// maxLeaseFile is above the length of any lease.
const maxLeaseFile = 64 << 10

// leaseFile is the path of a file that holds a handle's text, and a newline. Only acquire changes it.
type leaseFile string

func (f leaseFile) problem(cause error) error {
	if path, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = path.Err
	}
	return usageError("--lease-file %q: %w", f, cause)
}

func (f leaseFile) read() (string, error) {
	file, err := os.Open(string(f))
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxLeaseFile))
	return strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")), err
}

func (f leaseFile) load(client *lockbroker.Client) (*lockbroker.Handle, error) {
	text, err := f.read()
	if err != nil {
		return nil, f.problem(err)
	}
	handle, err := client.Handle(text)
	if err != nil {
		return nil, f.problem(errors.New("it does not hold a lease that acquire wrote"))
	}
	return handle, nil
}

// present returns what acquire would replace, which is "" if there is no file.
func (f leaseFile) present() (string, error) {
	switch info, err := os.Lstat(string(f)); {
	case errors.Is(err, fs.ErrNotExist) && f != "":
		return "", nil
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	}
	return f.read()
}

// vacancy is a lease file that was found to hold nothing of value.
type vacancy struct {
	leaseFile
	found string
}

// reserve checks before the wait that the file can be written, and that no live lease would be lost.
func (f leaseFile) reserve(client *lockbroker.Client, wait *duration) (vacancy, error) {
	found, err := f.present()
	if err == nil {
		err = f.writeBeside("", func(string) error { return nil })
	}
	if err != nil {
		return vacancy{}, f.problem(err)
	}
	if found != "" {
		err = outlastOutage(wait, func() error { return f.requireEnded(client, found) })
	}
	return vacancy{f, found}, err
}

// requireEnded lets a renewal decide, as nothing else knows a foreign lease from one that has gone.
// It looks first, so that asking does not keep a forgotten lease alive.
func (f leaseFile) requireEnded(client *lockbroker.Client, text string) error {
	ctx := context.Background()
	handle, err := f.load(client)
	if err != nil {
		return err
	}
	parsed, _ := layout.ParseHandle(text)
	lock, _ := client.Inspect(ctx, handle.Name())
	live := false
	for _, holder := range lock.GetHolders() {
		if parsed.ID != "" && strings.Contains(holder.GetZnode(), parsed.ID) {
			live, _ = client.Check(ctx, handle.Name(), holder.GetFencingToken())
		}
	}
	if !live {
		err = handle.Renew(ctx)
	}
	switch failure, _ := errors.AsType[*lockbroker.Error](err); {
	case err == nil:
		return f.problem(errors.New("its " + handle.String() + " is still held; release that first, or use another file"))
	case failure != nil && failure.Reason == pb.Reason_REASON_INVALID_REQUEST:
		return f.problem(errors.New("its " + handle.String() + " is not known to these brokers, and may be held; remove the file if it is not"))
	case errors.Is(err, lockbroker.ErrLost):
		return nil
	}
	return err
}

// fill writes the lease, unless another acquire has used the file in the meantime.
func (v vacancy) fill(handle *lockbroker.Handle) error {
	path := string(v.leaseFile)
	err := v.writeBeside(handle.Text()+"\n", func(temporary string) error {
		if dir, err := os.Open(filepath.Dir(path)); err == nil {
			defer dir.Close()
			_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX) // Where there are no locks, the race is a short one.
		}
		if now, err := v.present(); err != nil || now != v.found {
			return cmp.Or(err, errors.New("something else wrote it during the wait"))
		}
		return os.Rename(temporary, path)
	})
	if err != nil {
		return v.problem(err)
	}
	return nil
}

// writeBeside makes a private file in the same directory, for as long as use runs.
func (f leaseFile) writeBeside(text string, use func(path string) error) error {
	file, err := os.CreateTemp(filepath.Dir(string(f)), ".lockbroker-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text)
	if err = cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return use(file.Name())
}
