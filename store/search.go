package store

import (
	"context"
	"database/sql"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The index holds each trace's words, and only narrows a search down. The text itself then decides,
// and says where the hit is.

// selectTexts are the searchable texts of the trace ?1: its messages, what its calls were for, and unfinished replies.
const selectTexts = `
	SELECT span_id, text FROM messages WHERE trace = ?1 AND NOT aside AND text != '' UNION ALL
	SELECT id, iif(kind = 'tool', coalesce(detail ->> 'title', ''), streamed_text) FROM spans WHERE trace = ?1 AND (kind = 'tool' OR streamed_text != '')`

// eachText visits those texts until visit returns false.
func eachText(db querier, trace int64, visit func(spanID, text string) bool) error {
	rows, err := db.Query(selectTexts, trace)
	if err != nil {
		return err
	}
	defer rows.Close()
	for more := true; more && rows.Next(); {
		var spanID, text string
		if err := rows.Scan(&spanID, &text); err != nil {
			return err
		}
		more = visit(spanID, text)
	}
	return rows.Err()
}

// maxWordRunes keeps hashes and encoded data from bloating the index.
const maxWordRunes = 24

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// isUnspaced is true of the scripts in which a word can begin at any character.
func isUnspaced(r rune) bool {
	return r >= 0x0E00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

// eachWord visits what starts at each place where a word may: after a gap, at a hump of camelCase,
// and at every Chinese or Japanese character, where it takes two.
func eachWord(text string, visit func(string)) {
	var before rune
	for start, r := range text {
		if unspaced := isUnspaced(r); isWordRune(r) && mayBegin(before, text[start:]) {
			end, room := start, maxWordRunes
			if unspaced {
				room = 2
			}
			for _, next := range text[start:] {
				if room--; room < 0 || !isWordRune(next) || isUnspaced(next) != unspaced {
					break
				}
				end += utf8.RuneLen(next)
			}
			visit(strings.ToLower(text[start:end]))
		}
		before = r
	}
}

// mayBegin reports whether a word or a search term may begin with a text, after a character. It finds
// the S of both httpServer and HTTPServer.
func mayBegin(before rune, text string) bool {
	r, size := utf8.DecodeRuneInString(text)
	if !isWordRune(before) || !isWordRune(r) || isUnspaced(before) || isUnspaced(r) {
		return true
	}
	after, _ := utf8.DecodeRuneInString(text[size:])
	return unicode.IsUpper(r) && (!unicode.IsUpper(before) || unicode.IsLower(after))
}

// Index adds the traces that have ended since it last ran. No turn calls it or waits for it.
func (s *Store) Index(ctx context.Context) error {
	const batch = 50 // small, as the write lock is shared with running turns
	type pending struct {
		number    int64
		id, words string
	}
	for ctx.Err() == nil {
		traces, err := query(s.reads, func(rows *sql.Rows) (p pending, err error) {
			if err = rows.Scan(&p.number, &p.id); err == nil {
				p.words, err = wordsOf(s.reads, p.number)
			}
			return p, err
		}, `SELECT number, id FROM traces WHERE NOT indexed AND status != 'running' ORDER BY number LIMIT ?`, batch)
		if err != nil || len(traces) == 0 {
			return err
		}
		err = s.write(func(tx *sql.Tx) (err error) {
			for i := 0; i < len(traces) && err == nil; i++ { // one may have been deleted, or indexed by another process, meanwhile
				err = execAll(tx, []any{traces[i].id, traces[i].words},
					`INSERT INTO search (rowid, words) SELECT number, ?2 FROM traces WHERE id = ?1 AND NOT indexed`,
					`UPDATE traces SET indexed = true WHERE id = ?1`)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func wordsOf(db querier, trace int64) (string, error) {
	var words strings.Builder
	seen := map[string]bool{}
	err := eachText(db, trace, func(_, text string) bool {
		eachWord(text, func(word string) {
			if !seen[word] {
				seen[word] = true
				words.WriteString(word + " ")
			}
		})
		return true
	})
	return words.String(), err
}

// search is the words and phrases that a user typed, in lower case.
type search []string

var searchTerm = regexp.MustCompile(`["“]([^"”]+)["”]|(\S+)`)

func parseSearch(text string) (terms search) {
	for _, match := range searchTerm.FindAllStringSubmatch(strings.ToLower(strings.ReplaceAll(text, "\u3000", " ")), -1) {
		terms = append(terms, match[1]+match[2])
	}
	return terms
}

// match is the search in FTS5's syntax. Only letters and digits get there, so nothing typed is an operator.
func (terms search) match() string {
	var match strings.Builder
	for _, term := range terms {
		eachWord(term, func(word string) { match.WriteString(`"` + word + `"* `) })
	}
	return match.String()
}

func (terms search) allIn(lower string) bool {
	return !slices.ContainsFunc(terms, func(term string) bool { return !strings.Contains(lower, term) })
}

// Hit is where a search found its text, with some of what stands around it.
type Hit struct{ SpanID, Before, Match, After string }

// find returns the first text with the most terms, provided that the trace has them all.
func (terms search) find(db querier, trace int64) (best Hit, err error) {
	found, most := make([]bool, len(terms)), 0
	err = eachText(db, trace, func(spanID, text string) bool {
		lower, count, first, firstTerm := strings.ToLower(text), 0, 0, ""
		for i, term := range slices.Backward(terms) {
			if at := locate(text, lower, term); at >= 0 {
				found[i], count, first, firstTerm = true, count+1, at, term
			}
		}
		if count > most {
			best, most = excerpt(spanID, text, first, firstTerm), count
		}
		return most < len(terms)
	})
	if slices.Contains(found, false) {
		return Hit{}, err
	}
	return best, err
}

// locate returns where in a text a term first begins a word, or -1. Lower case has as many
// characters, but not always as many bytes, so the two are walked in step.
func locate(text, lower, term string) int {
	if !strings.Contains(lower, term) {
		return -1
	}
	var before rune
	for at, r := range text {
		if strings.HasPrefix(lower, term) && mayBegin(before, text[at:]) {
			return at
		}
		_, size := utf8.DecodeRuneInString(lower)
		lower, before = lower[size:], r
	}
	return -1
}

func excerpt(spanID, text string, at int, term string) Hit {
	const before, after = 30, 120
	lead, rest := []rune(text[:at]), []rune(text[at:])
	end := utf8.RuneCountInString(term)
	return Hit{spanID, string(lead[max(len(lead)-before, 0):]), string(rest[:end]), string(rest[end:min(end+after, len(rest))])}
}
