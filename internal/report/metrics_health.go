package report

import (
	"runtime"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// Watched is what the metrics read of a server whenever they are scraped.
type Watched struct {
	Version   string
	Store     func() StoreHealth
	Upstreams func() []UpstreamHealth
}

// Watch adds the metrics of a server's health. Call it once.
func (s *Metrics) Watch(server Watched) {
	s.registry.MustRegister(prometheus.CollectorFunc(server.collect))
}

var (
	buildInfo   = prometheus.NewDesc("statefuld_build_info", "Always 1. The labels give the version.", []string{"version", "goversion"}, nil)
	storeUp     = prometheus.NewDesc("statefuld_store_up", "0 from a failed call to the store until the probe, which runs each second, can write again, and otherwise 1.", nil, nil)
	storeErrors = prometheus.NewDesc("statefuld_store_errors_total", "Calls to the store that failed, probes included.", nil, nil)
	upstreamUp  = prometheus.NewDesc("statefuld_upstream_up", "0 if the latest calls have shown the upstream to be down, and otherwise 1. The label is its name in the config file, or upstream if there is no file.", []string{"upstream"}, nil)
)

func (s Watched) collect(out chan<- prometheus.Metric) {
	send := func(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
		for i, label := range labels {
			labels[i] = strings.ToValidUTF8(label, "\uFFFD") // Prometheus takes no other.
		}
		out <- prometheus.MustNewConstMetric(desc, kind, value, labels...)
	}
	store := s.Store()
	send(buildInfo, prometheus.GaugeValue, 1, s.Version, runtime.Version())
	send(storeUp, prometheus.GaugeValue, oneIf(store.Up))
	send(storeErrors, prometheus.CounterValue, float64(store.Errors))
	for _, u := range s.Upstreams() {
		send(upstreamUp, prometheus.GaugeValue, oneIf(u.State != Down), u.Name)
	}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
