package report

import (
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
)

// This file defines what statefuld tells Prometheus. No label takes a
// value that a client or an upstream chooses, so the series are bounded.

// keyLabel marks a series as the figures of one key, by its name.
const keyLabel = "key"

// Metrics is one server's metrics. It serves them over HTTP.
type Metrics struct {
	http.Handler
	registry *prometheus.Registry

	Turns          *prometheus.CounterVec
	Failures       *prometheus.CounterVec
	ClientReceived *prometheus.CounterVec
	UpstreamSent   prometheus.Counter
	Repairs        *prometheus.CounterVec
	Adaptations    *prometheus.CounterVec
	PrefixChanges  *prometheus.CounterVec
	Searches       prometheus.Counter
	Tokens         *prometheus.CounterVec
	ContextLoads   *prometheus.CounterVec
	Store          *prometheus.HistogramVec
	Upstream       *prometheus.HistogramVec
	OpenSockets    prometheus.Gauge
}

// NewMetrics returns a set with a registry of its own.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	f := promauto.With(prometheus.WrapRegistererWithPrefix("statefuld_", registry))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return f.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, shortest, longest float64, label string) *prometheus.HistogramVec {
		buckets := prometheus.ExponentialBucketsRange(shortest, longest, 14)
		return f.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{label})
	}
	// An alert on an increase would miss the first failure of a series that began with it.
	failures := counter("failures_total", "Turns that failed or were refused, by who must mend it: client, upstream, store or statefuld. A cancelled turn is no failure.", "fault")
	for _, fault := range []string{"client", "upstream", "store", "statefuld"} {
		failures.WithLabelValues(fault)
	}
	return &Metrics{
		registry:       registry,
		Failures:       failures,
		Handler:        promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		Turns:          counter("turns_total", "Turns that have ended, labelled as in the log.", "transport", "mode", "outcome"),
		ClientReceived: counter("client_received_bytes_total", "Bytes of frames and bodies from clients, before decompression.", "transport"),
		UpstreamSent:   counter("upstream_sent_bytes_total", "Bytes of request bodies that the upstream accepted, counting the largest of each turn. Divide it by the bytes from clients to get the upload saving.").WithLabelValues(),
		Repairs:        counter("repairs_total", "Responses that needed a kind of repair.", "repair"),
		Adaptations:    counter("adaptations_total", "Turns whose request was changed by an adaptation.", "adaptation"),
		PrefixChanges:  counter("prefix_changes_total", "Turns whose prompt did not begin as their thread's last one did, by the part that changed.", "part"),
		Searches:       counter("searches_total", "Searches of the web that were made for models.").WithLabelValues(),
		Tokens:         counter("tokens_total", "Tokens as the upstream counted them, by the name of the client's key. The kind is input, cached, output or reasoning.", keyLabel, "kind"),
		ContextLoads:   counter("context_loads_total", "Contexts rebuilt from memory alone (hit), or with the store (miss).", "cache"),
		Store:          histogram("store_duration_seconds", "Time to load a context (load), or to save a response (save).", 0.0001, 5, "operation"),
		Upstream:       histogram("upstream_duration_seconds", "Time to the upstream's status line (status), and to its answer's end (end).", 0.005, 600, "until"),
		OpenSockets:    f.NewGauge(prometheus.GaugeOpts{Name: "open_sockets", Help: "Clients' WebSockets that are open."}),
	}
}

// ForKeys serves the server's own figures, and those of only some keys.
func (s *Metrics) ForKeys(isShown func(keyName string) bool) http.Handler {
	isHidden := func(series *dto.Metric) bool {
		return slices.ContainsFunc(series.GetLabel(), func(l *dto.LabelPair) bool { return l.GetName() == keyLabel && !isShown(l.GetValue()) })
	}
	return promhttp.HandlerFor(prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		families, err := s.registry.Gather()
		for _, family := range families {
			family.Metric = slices.DeleteFunc(family.Metric, isHidden)
		}
		return slices.DeleteFunc(families, func(f *dto.MetricFamily) bool { return len(f.Metric) == 0 }), err
	}), promhttp.HandlerOpts{})
}
