package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
)

// codec is protobuf's JSON, for people who type it and scripts that cut it up.
type codec struct{ runtime.JSONPb }

//nolint:forcetypeassert // generated code passes only messages
func (*codec) Marshal(m any) ([]byte, error) { return encode(m.(proto.Message)) }

//nolint:forcetypeassert // as above
func (*codec) NewDecoder(body io.Reader) runtime.Decoder {
	return runtime.DecoderFunc(func(m any) error {
		text, _ := io.ReadAll(body) // it is in memory
		return decode(text, m.(proto.Message))
	})
}

// encode gives one line. Left alone, protojson varies its spaces from one build to the next.
func encode(m proto.Message) ([]byte, error) {
	text, err := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}.Marshal(m)
	if err != nil {
		return nil, err
	}
	var line bytes.Buffer
	err = json.Compact(&line, text)
	return append(line.Bytes(), '\n'), err
}

// decode shows no value in its errors, since it may be a secret.
func decode(text []byte, m proto.Message) error {
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF")))
	if len(text) == 0 || protojson.Unmarshal(text, m) == nil {
		return nil
	}
	proto.Reset(m)
	const expected = `the body must be one JSON object, such as {"name": "jobs/nightly", "ttl": "60s"}`
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return fmt.Errorf("%s: %w", expected, err)
	} else if text[0] != '{' {
		return errors.New(expected)
	}
	return decodeFields(json.NewDecoder(bytes.NewReader(text)), m)
}

// decodeFields takes the fields of a well-formed object one by one, to mend each or say what is wrong.
func decodeFields(object *json.Decoder, m proto.Message) error {
	fields := m.ProtoReflect().Descriptor().Fields()
	var seen []protoreflect.FieldDescriptor
	for _, _ = object.Token(); object.More(); {
		token, _ := object.Token()
		var value json.RawMessage
		_ = object.Decode(&value)
		name := fmt.Sprint(token)
		field := cmp.Or(fields.ByTextName(name), fields.ByJSONName(name))
		switch {
		case field == nil:
			return fmt.Errorf("%.32q is not a field of this call, which has %s", name, namesIn(fields))
		case slices.Contains(seen, field):
			return fmt.Errorf("%s: is given twice", field.Name())
		}
		seen = append(seen, field)
		part := m.ProtoReflect().New().Interface()
		if protojson.Unmarshal(fmt.Appendf(nil, "{%q:%s}", field.Name(), mended(field, value)), part) != nil {
			return fmt.Errorf("%s: must be %s", field.Name(), describe(field))
		}
		proto.Merge(m, part)
	}
	return nil
}

func isDuration(field protoreflect.FieldDescriptor) bool {
	return field.Message() == (*durationpb.Duration)(nil).ProtoReflect().Descriptor()
}

// mended rewrites durations such as "2m" and 0, and enum values such as "shared".
func mended(field protoreflect.FieldDescriptor, value []byte) []byte {
	text := string(value)
	_ = json.Unmarshal(value, &text) // what is not a string stays as it is
	text = strings.TrimSpace(text)
	if enum := field.Enum(); enum != nil {
		if name := strings.ToUpper(string(enum.Name()) + "_" + text); enum.Values().ByName(protoreflect.Name(name)) != nil {
			return strconv.AppendQuote(nil, name)
		}
	} else if span, err := time.ParseDuration(strings.ToLower(text)); isDuration(field) && err == nil {
		value, _ = protojson.Marshal(durationpb.New(span))
	}
	return value
}

func describe(field protoreflect.FieldDescriptor) string {
	switch {
	case isDuration(field):
		return `a duration with its unit, such as "60s", "500ms" or "2m"`
	case field.IsList():
		return "a list of strings"
	case field.Message() != nil:
		return "an object with " + namesIn(field.Message().Fields())
	case field.Enum() != nil:
		return "one of " + namesIn(field.Enum().Values())
	case field.Kind() == protoreflect.BoolKind:
		return "true or false"
	case field.Kind() == protoreflect.StringKind:
		return "a string, in UTF-8"
	default:
		return fmt.Sprintf("a whole number (%v)", field.Kind())
	}
}

func namesIn[D protoreflect.Descriptor](list interface {
	Len() int
	Get(int) D
},
) string {
	names := make([]string, list.Len())
	for i := range names {
		names[i] = string(list.Get(i).Name())
	}
	return strings.Join(names, ", ")
}
