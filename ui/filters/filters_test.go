package filters

import (
	"testing"
	"time"

	"muster/core/check"
)

func TestPresetsOnASundayAtTheEndOfMarch(t *testing.T) {
	want := map[string]string{
		"All time": " ", "Today": "03-31 03-31", "Yesterday": "03-30 03-30", "7 days": "03-25 03-31", "30 days": "03-02 03-31",
		"This week": "03-25 03-31", "Last week": "03-18 03-24", "This month": "03-01 03-31", "Last month": "02-01 02-29",
	}
	all := presets(time.Date(2024, 3, 31, 0, 30, 0, 0, time.FixedZone("", 8*3600)))
	for _, preset := range all {
		first, last := ends(preset.Period, func(t time.Time) string { return t.Format("01-02") })
		check.Equal(t, preset.label, first+" "+last, want[preset.label])
	}
	check.Equal(t, "the presets that screens start with", all[AllTime].label+all[Month].label, "All time30 days")
}
