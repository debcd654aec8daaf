package server

import (
	"context"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/server/survey"
)

// NewSurvey returns a survey of the locks on the broker's root. Its reads take their turn among queries.
func (s *Server) NewSurvey() *survey.Survey {
	return survey.New(survey.Config{Store: s.config.Store, Layout: s.config.Engine.Layout, Reader: surveyReader{s}})
}

type surveyReader struct{ *Server }

func (s surveyReader) Glance(ctx context.Context, queues []lockengine.Listed) ([]lockengine.State, error) {
	return await(ctx, s.Server, s.gate, listWeight, func(done func([]lockengine.State, *lockengine.Error)) { s.engine.Glance(queues, done) })
}

func (s surveyReader) State(ctx context.Context, name string, whole bool) (lockengine.State, error) {
	return await(ctx, s.Server, s.gate, inspectWeight, func(done func(lockengine.State, *lockengine.Error)) {
		if whole {
			s.engine.Inspect(name, done)
		} else {
			s.engine.Summarize(name, done)
		}
	})
}
