"""scikit-learn's decision trees and random forests, grown for many masks from sorted columns."""
