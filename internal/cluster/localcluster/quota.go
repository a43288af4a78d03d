package localcluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// errQuota ends a cluster that can no longer be written to.
var errQuota = errors.New("etcd's database is full: it has reached its quota, and refuses all writes. Nothing was deleted; " +
	"start again with a larger --etcd-arg=--quota-backend-bytes=N")

// healthPath leaves out the alarm of a full database, which outlasts a restart, and which guardQuota deals with.
const healthPath = "/health?exclude=NOSPACE"

// guardQuota lifts the alarm that an earlier run has left, and from then on reports a full database.
// If there is still no room, the next write raises the alarm again.
func (c *Cluster) guardQuota(ctx context.Context) error {
	if c.overQuota(ctx) {
		err := c.liftQuotaAlarm(ctx)
		if err != nil {
			return fmt.Errorf("lifting etcd's alarm of a full database: %w", err)
		}
	}
	c.watch(c.checkQuota)
	return nil
}

func (c *Cluster) checkQuota(ctx context.Context) error {
	if c.overQuota(ctx) {
		return errQuota
	}
	return nil
}

func (c *Cluster) overQuota(ctx context.Context) bool {
	base, client := c.Endpoint(Etcd)
	var answer *answerError
	return errors.As(get(ctx, client, base+"/health?serializable=true"), &answer) && strings.Contains(answer.body, "ALARM NOSPACE")
}

func (c *Cluster) liftQuotaAlarm(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	access := c.Etcd()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{access.URL}, TLS: access.TLS, Logger: zap.NewNop()})
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }() // Every request has been answered.
	list, err := client.AlarmList(ctx)
	if err != nil {
		return err
	}
	for _, alarm := range list.Alarms {
		if alarm.Alarm == etcdserverpb.AlarmType_NOSPACE {
			_, err = client.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm))
		}
	}
	return err
}
