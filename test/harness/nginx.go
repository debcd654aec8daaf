package harness

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// NginxOptions configures nginx.
type NginxOptions struct {
	// IdleTimeout ends a stream on which nothing was sent. The default is nginx's 60 s.
	IdleTimeout time.Duration
	// ShutdownTimeout is how long streams outlive a Reload before they are cut.
	// The default is one second.
	ShutdownTimeout time.Duration
}

// Nginx is an nginx that forwards plaintext gRPC with grpc_pass.
type Nginx struct {
	*Process
	addr string
}

const nginxConfig = `
daemon off;
pid nginx.pid;
error_log stderr notice;
worker_shutdown_timeout %[4]dms;
events {}
http {
	access_log off;
	client_body_temp_path temp;
	proxy_temp_path temp;
	fastcgi_temp_path temp;
	uwsgi_temp_path temp;
	scgi_temp_path temp;
	server {
		# The newer "http2 on" needs nginx 1.25.
		listen %[1]s http2;
		client_max_body_size 0;
		client_body_timeout %[3]dms;
		grpc_read_timeout %[3]dms;
		location / { grpc_pass grpc://%[2]s; }
	}
}
`

// StartNginx forwards to the gRPC server at upstream until the test ends.
func StartNginx(t testing.TB, upstream string, options NginxOptions) *Nginx {
	t.Helper()
	dir, addr := t.TempDir(), FreeAddr()
	path := filepath.Join(dir, "nginx.conf")
	config := fmt.Sprintf(nginxConfig, addr, upstream,
		cmp.Or(options.IdleTimeout, time.Minute).Milliseconds(), cmp.Or(options.ShutdownTimeout, time.Second).Milliseconds())
	Must(t, os.WriteFile(path, []byte(config), 0o600))
	p := StartProcess(t, Command{
		Path:       Program(t, "nginx"),
		Args:       []string{"-p", dir, "-c", path, "-e", "stderr"},
		killSignal: syscall.SIGTERM,
	})
	n := &Nginx{Process: p, addr: addr}
	Must(t, n.await("nginx to start a worker", func() bool { return n.workersStarted() > 0 }))
	return n
}

// Addr is where clients connect.
func (n *Nginx) Addr() string { return n.addr }

// Reload is nginx -s reload. It returns once the old worker has cut its
// streams and gone.
func (n *Nginx) Reload() error {
	old := n.workersStarted()
	n.Signal(syscall.SIGHUP)
	return n.await("nginx to reload", func() bool { return strings.Count(n.Stderr(), "exited with code") >= old })
}

func (n *Nginx) workersStarted() int { return strings.Count(n.Stderr(), "start worker process ") }
